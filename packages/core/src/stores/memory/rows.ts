// How a state and a penalty lie in a table's row.
import type { Penalty, State } from '../../algorithms/model';
import { doublesAt, EPOCH, EXPIRES_AT_MS, integersAt, placeOf, type KeyTable } from './key-table';

/** A missing row (-1) or an expired one reads as no state, whether or not it has been swept. */
export function readState(table: KeyTable, row: number, nowMs: number, state: State): void {
  state.changed = false;
  if (row < 0 || table.expiresAtMs(row) <= nowMs) {
    state.expiresAtMs = state.atMs = state.spent = state.extra = state.charged = state.epoch = 0;
    state.entries = undefined;
    return;
  }
  const { doubles, integers, entries } = table.pageOf(row);
  const at = doublesAt(row);
  state.expiresAtMs = doubles[at + EXPIRES_AT_MS];
  state.atMs = doubles[at + 1];
  state.spent = doubles[at + 2];
  state.extra = doubles[at + 3];
  state.charged = doubles[at + 4];
  state.epoch = integers[integersAt(row) + EPOCH];
  state.entries = entries?.[placeOf(row)];
}

export const chargedAtMs = (table: KeyTable, row: number): number =>
  table.pageOf(row).doubles[doublesAt(row) + 1];

export function writeState(table: KeyTable, row: number, state: State): void {
  const page = table.pageOf(row);
  const { doubles } = page;
  const at = doublesAt(row);
  doubles[at + EXPIRES_AT_MS] = state.expiresAtMs;
  doubles[at + 1] = state.atMs;
  doubles[at + 2] = state.spent;
  doubles[at + 3] = state.extra;
  doubles[at + 4] = state.charged;
  page.integers[integersAt(row) + EPOCH] = state.epoch;
  if (state.entries) (page.entries ??= [])[placeOf(row)] = state.entries;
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
