// How a state and a penalty lie in a table's row.
import type { Penalty, State } from '../../algorithms/model';
import { doublesAt, EPOCH, EXPIRES_AT_MS, integersAt, type KeyTable, type Page } from './key-table';

/** A missing row or an expired one reads as no state, whether or not it has been swept. Entries are left as they are. */
export function readState(page: Page | undefined, row: number, nowMs: number, state: State): void {
  const at = doublesAt(row);
  if (page === undefined || page.doubles[at + EXPIRES_AT_MS] <= nowMs) {
    state.expiresAtMs = state.atMs = state.spent = state.extra = state.charged = state.epoch = 0;
    return;
  }
  const { doubles } = page;
  state.expiresAtMs = doubles[at + EXPIRES_AT_MS];
  state.atMs = doubles[at + 1];
  state.spent = doubles[at + 2];
  state.extra = doubles[at + 3];
  state.charged = doubles[at + 4];
  state.epoch = page.integers[integersAt(row) + EPOCH];
}

export const chargedAtMs = (table: KeyTable, row: number): number =>
  table.pageOf(row).doubles[doublesAt(row) + 1];

export function writeState(page: Page, row: number, state: State): void {
  const { doubles } = page;
  const at = doublesAt(row);
  doubles[at + EXPIRES_AT_MS] = state.expiresAtMs;
  doubles[at + 1] = state.atMs;
  doubles[at + 2] = state.spent;
  doubles[at + 3] = state.extra;
  doubles[at + 4] = state.charged;
  page.integers[integersAt(row) + EPOCH] = state.epoch;
}

export function readPenalty(table: KeyTable, row: number, nowMs: number): Penalty {
  if (row < 0 || table.expiresAtMs(row) <= nowMs) {
    return { expiresAtMs: 0, blockedUntilMs: 0, lockedUntilMs: 0, offences: 0, inShadow: 0, changed: false };
  }
  const { doubles } = table.pageOf(row);
  const at = doublesAt(row);
  return {
    expiresAtMs: doubles[at + EXPIRES_AT_MS],
    blockedUntilMs: doubles[at + 1],
    lockedUntilMs: doubles[at + 2],
    offences: doubles[at + 3],
    inShadow: doubles[at + 4],
    changed: false,
  };
}

export function writePenalty(table: KeyTable, row: number, penalty: Penalty): void {
  const { expiresAtMs, blockedUntilMs, lockedUntilMs, offences, inShadow } = penalty;
  table
    .pageOf(row)
    .doubles.set([expiresAtMs, blockedUntilMs, lockedUntilMs, offences, inShadow], doublesAt(row));
}
