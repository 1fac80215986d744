// Stored format 1. One string holds all that a policy knows of one client: a record for each plan in use, and one for
// a penalty. A record is a version byte and seven little-endian doubles: its variant (0 for the penalty), its expiry,
// and the fields of a `State` or a `Penalty`.
import type { LoadedStep, Penalty, Rule, State } from '../../algorithms/model';
import { sortedSetEntries } from './sorted-set-entries';

const FORMAT_VERSION = 1;
const RECORD_BYTES = 57;
const RECORD_LAYOUT = '<Bddddddd';
const PENALTY_VARIANT = 0;
const SANE_BELOW = 2 ** 55;

interface Linked {
  variant: number;
  next?: StoredRecord;
}
export type StoredState = State & Linked & { entriesKey?: string };
export type StoredRecord = StoredState | (Penalty & Linked);

function makeRecord(
  variant: number,
  expiresAtMs: number,
  a: number,
  b: number,
  c: number,
  d: number,
  e: number,
) {
  const changed = false;
  if (variant === PENALTY_VARIANT) {
    return { variant, expiresAtMs, blockedUntilMs: a, lockedUntilMs: b, offences: c, inShadow: d, changed };
  }
  return { variant, expiresAtMs, atMs: a, spent: b, extra: c, charged: d, epoch: e, changed } as StoredState;
}

/** The live records of a value, as a linked list. A value that is not in this format holds none. */
export function readRecords(value: string | false, nowMs: number): StoredRecord | undefined {
  if (value === false || value.length % RECORD_BYTES !== 0) return;
  let first: StoredRecord | undefined;
  for (const position of $range(1, value.length, RECORD_BYTES)) {
    const [version, variant, expiresAtMs, a, b, c, d, e] = struct.unpack(RECORD_LAYOUT, value, position);
    const sane =
      a >= 0 &&
      b >= 0 &&
      c >= 0 &&
      d >= 0 &&
      e >= 0 &&
      expiresAtMs + a + b + c + d + e < SANE_BELOW &&
      (expiresAtMs % 1) + (a % 1) + (b % 1) + (c % 1) === 0;
    if (version === FORMAT_VERSION && sane && expiresAtMs > nowMs) {
      const record: StoredRecord = makeRecord(variant, expiresAtMs, a, b, c, d, e);
      if (first !== undefined) record.next = first;
      first = record;
    }
  }
  return first;
}

function prependBlank(variant: number, next: StoredRecord | undefined): StoredRecord {
  const record: StoredRecord = makeRecord(variant, 0, 0, 0, 0, 0, 0);
  if (next !== undefined) record.next = next;
  return record;
}

/** Writes the key once, with its expiry, if any record changed. `shiftMs` turns our times into the server's. */
export function writeRecords(key: string, first: StoredRecord, nowMs: number, shiftMs: number): void {
  let record: StoredRecord | undefined = first;
  while (record !== undefined && !record.changed) record = record.next;
  if (record === undefined) return;
  let value: string | undefined;
  let lastMs = 0;
  for (record = first; record !== undefined; record = record.next) {
    const { variant, expiresAtMs } = record;
    if (expiresAtMs > nowMs) {
      let packed: string;
      if (variant === PENALTY_VARIANT) {
        const { blockedUntilMs, lockedUntilMs, offences, inShadow } = record as Penalty;
        packed = struct.pack(
          RECORD_LAYOUT,
          FORMAT_VERSION,
          variant,
          expiresAtMs,
          blockedUntilMs,
          lockedUntilMs,
          offences,
          inShadow,
          0,
        );
      } else {
        const { atMs, spent, extra, charged, epoch, entriesKey } = record as StoredState;
        packed = struct.pack(
          RECORD_LAYOUT,
          FORMAT_VERSION,
          variant,
          expiresAtMs,
          atMs,
          spent,
          extra,
          charged,
          epoch,
        );
        if (entriesKey !== undefined && record.changed)
          redis.call('PEXPIREAT', entriesKey, expiresAtMs + shiftMs);
      }
      value = value === undefined ? packed : value + packed;
      if (expiresAtMs > lastMs) lastMs = expiresAtMs;
    }
  }
  if (value === undefined) redis.call('DEL', key);
  else redis.call('SET', key, value, 'PXAT', lastMs + shiftMs);
}

/** Points the step at its records in the list that starts at `first`, adding blank ones. Returns the list's start. */
export function loadStep(
  step: LoadedStep,
  first: StoredRecord | undefined,
  variant: number,
  needsPenalty: boolean,
  entriesKey: string | undefined,
): StoredRecord {
  let state: StoredState | undefined;
  let penalty: StoredRecord | undefined;
  for (let record = first; record !== undefined; record = record.next) {
    if (record.variant === variant) state = record as StoredState;
    else if (record.variant === PENALTY_VARIANT) penalty = record;
  }
  let start = first;
  if (state === undefined) start = state = prependBlank(variant, start) as StoredState;
  if (penalty === undefined && needsPenalty) start = penalty = prependBlank(PENALTY_VARIANT, start);
  if (entriesKey !== undefined && state.entriesKey === undefined) {
    state.entriesKey = entriesKey;
    state.entries = sortedSetEntries(entriesKey);
  }
  step.state = state;
  step.penalty = penalty as Penalty | undefined;
  return start!;
}

export function blankStep(rule: Rule): LoadedStep {
  return {
    rule,
    cost: 0,
    weight: 1,
    verdict: 0,
    remaining: 0,
    retryAfterMs: 0,
    resetMs: 0,
    delayMs: 0,
    epoch: 0,
    chargedAtMs: 0,
    chargedThrough: 0,
  } as LoadedStep;
}
