// Which key a full table gives up for a new one.
import type { Step } from '../../algorithms/model';
import type { Claim } from '../claim';
import { integersAt, placeOf, PRESSURE, type KeyTable, type Page } from './key-table';
import { chargedAtMs } from './rows';

/** The pressure of a key that is being limited or holds a slot. It stays until it expires. */
const PINNED = 1 << 20;
const ROWS_TO_COMPARE = 16;
const MOST_ROWS_TO_TRY = 128;

/** Notes how much of its budget the key had spent when last seen. */
export function notePressure(page: Page, row: number, step: Step, pinned: boolean): void {
  const { remaining } = step;
  page.integers[integersAt(row) + PRESSURE] =
    pinned || remaining === 0 || remaining < step.cost
      ? PINNED
      : (1 - (remaining * step.weight) / step.rule.capacity) * (PINNED - 1);
}

/** What was noted, fading to nothing between the key's last charge and its expiry. */
function pressureNow(table: KeyTable, row: number, nowMs: number): number {
  const noted = table.pageOf(row).integers[integersAt(row) + PRESSURE];
  const expiresAtMs = table.expiresAtMs(row);
  return noted === PINNED
    ? PINNED
    : noted * Math.min(1, (expiresAtMs - nowMs) / (expiresAtMs - chargedAtMs(table, row)));
}

/** Removes an expired key, else the one nearest to fresh in a sample, sparing `claims`. False if none may go. */
export function evictOne(table: KeyTable, nowMs: number, claims: readonly Claim[]): boolean {
  let victim = -1;
  let lowest = PINNED;
  const rowsToTry = Math.min(MOST_ROWS_TO_TRY, table.size);
  for (let tried = 0; tried < rowsToTry && (victim < 0 || tried < ROWS_TO_COMPARE); tried++) {
    const row = table.nextRow();
    if (table.expiresAtMs(row) <= nowMs) {
      victim = row;
      break;
    }
    const pressure = pressureNow(table, row, nowMs);
    if (pressure >= lowest || claims.some((claim) => claim.key.id === table.pageOf(row).ids[placeOf(row)]))
      continue;
    victim = row;
    lowest = pressure;
  }
  if (victim >= 0) table.remove(victim);
  return victim >= 0;
}
