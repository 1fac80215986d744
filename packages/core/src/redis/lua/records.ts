// Stored format 1. One string holds all that a policy knows of one client: a record for each plan in use, and one
// for a penalty. A record is a version byte and seven little-endian doubles: its variant (0 for the penalty), its
// expiry, and the fields of a `State` or a `Penalty`.
import { state, step } from './step';

const FORMAT_VERSION = 1;
const RECORD_BYTES = 57;
const RECORD_LAYOUT = '<Bddddddd';
const PENALTY_VARIANT = 0;
const SANE_BELOW = 2 ** 55;

const pack = struct.pack;
export const unpackAt = struct.unpack;
const format = string.format;
const call = redis.call;

/** The other plans' records in the value that was read last, untouched. */
let otherRecords = '';
let othersExpireAtMs = 0;
/** When the value that was packed last should expire. */
export let valueExpiresAtMs = 0;
/** The last expiry that was written. Keys that were fresh, or share a window, have the same. */
let spelledMs = -1;
let spelledText = '';

/** Loads the step's state and penalty from a key's value. Whatever is not in this format counts as nothing. */
export function readRecords(
  value: string | false,
  ownVariant: number,
  needsPenalty: boolean,
  nowMs: number,
): void {
  state.expiresAtMs = 0;
  state.changed = false;
  step.penalty = undefined;
  otherRecords = '';
  othersExpireAtMs = 0;
  if (value !== false && value.length % RECORD_BYTES === 0) {
    for (const position of $range(1, value.length, RECORD_BYTES)) {
      const [version, variant, expiresAtMs, a, b, c, d, e] = unpackAt(RECORD_LAYOUT, value, position);
      if (
        version === FORMAT_VERSION &&
        expiresAtMs > nowMs &&
        a >= 0 &&
        b >= 0 &&
        c >= 0 &&
        expiresAtMs + a + b + c < SANE_BELOW &&
        b % 1 === 0
      ) {
        if (variant === ownVariant) {
          state.expiresAtMs = expiresAtMs;
          state.atMs = a;
          state.spent = b;
          state.extra = c;
          state.charged = d;
          state.epoch = e;
        } else if (variant === PENALTY_VARIANT) {
          step.penalty = {
            expiresAtMs,
            blockedUntilMs: a,
            lockedUntilMs: b,
            offences: c,
            inShadow: d,
            changed: false,
          };
        } else {
          otherRecords += string.sub(value, position, position + RECORD_BYTES - 1);
          othersExpireAtMs = Math.max(othersExpireAtMs, expiresAtMs);
        }
      }
    }
  }
  if (state.expiresAtMs === 0) state.atMs = state.spent = state.extra = state.charged = state.epoch = 0;
  if (needsPenalty && step.penalty === undefined) {
    step.penalty = {
      expiresAtMs: 0,
      blockedUntilMs: 0,
      lockedUntilMs: 0,
      offences: 0,
      inShadow: 0,
      changed: false,
    };
  }
}

export function recordsChanged(): boolean {
  return state.changed || (step.penalty !== undefined && step.penalty.changed);
}

/** The value that was read last, with the step's state and penalty as they are now. */
export function packRecords(ownVariant: number, nowMs: number): string {
  // New records go in front: Lua skips the copy only when the second part is empty.
  let value = otherRecords;
  valueExpiresAtMs = othersExpireAtMs;
  if (state.expiresAtMs > nowMs) {
    value =
      pack(
        RECORD_LAYOUT,
        FORMAT_VERSION,
        ownVariant,
        state.expiresAtMs,
        state.atMs,
        state.spent,
        state.extra,
        state.charged,
        state.epoch,
      ) + value;
    if (state.expiresAtMs > valueExpiresAtMs) valueExpiresAtMs = state.expiresAtMs;
  }
  if (step.penalty !== undefined && step.penalty.expiresAtMs > nowMs) {
    const { expiresAtMs, blockedUntilMs, lockedUntilMs, offences, inShadow } = step.penalty;
    value =
      pack(
        RECORD_LAYOUT,
        FORMAT_VERSION,
        PENALTY_VARIANT,
        expiresAtMs,
        blockedUntilMs,
        lockedUntilMs,
        offences,
        inShadow,
        0,
      ) + value;
    if (expiresAtMs > valueExpiresAtMs) valueExpiresAtMs = expiresAtMs;
  }
  return value;
}

/** Value and expiry go in one command. Redis is slow to turn a number into text, so it is given text. */
export function writeValue(key: string, value: string, expiresAtMs: number): void {
  if (expiresAtMs !== spelledMs) {
    spelledMs = expiresAtMs;
    spelledText = format('%d', expiresAtMs);
  }
  if (value === '') call('DEL', key);
  else call('SET', key, value, 'PXAT', spelledText);
}
