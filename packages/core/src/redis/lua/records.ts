// Reads and writes the records of a client's key. See `../record.ts`.
import { FORMAT_VERSION, PENALTY_VARIANT, RECORD_BYTES, RECORD_LAYOUT } from '../record';
import { state, step } from './step';

const SANE_BELOW = 2 ** 55;
/** In place of an expiry: the key keeps the one it has, which saves Redis a fifth of a decision. */
export const SAME_EXPIRY = -1;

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
let spelledMs = 0;
let spelledText = '';

/** True for a record that has not expired, and whose numbers can be worked with. */
function isLive(
  version: number,
  expiresAtMs: number,
  a: number,
  b: number,
  c: number,
  nowMs: number,
): boolean {
  return (
    version === FORMAT_VERSION &&
    expiresAtMs > nowMs &&
    a >= 0 &&
    b >= 0 &&
    c >= 0 &&
    expiresAtMs + a + b + c < SANE_BELOW &&
    b % 1 === 0
  );
}

function setState(expiresAtMs: number, a: number, b: number, c: number, d: number, e: number): void {
  state.expiresAtMs = expiresAtMs;
  state.atMs = a;
  state.spent = b;
  state.extra = c;
  state.charged = d;
  state.epoch = e;
}

/** Loads the step's state from a key that holds nothing else. False for any other key. */
export function readSoleRecord(value: string | false, ownVariant: number, nowMs: number): boolean {
  if (value === false) {
    setState(0, 0, 0, 0, 0, 0);
    return true;
  }
  if (value.length !== RECORD_BYTES) return false;
  const [version, variant, expiresAtMs, a, b, c, d, e] = unpackAt(RECORD_LAYOUT, value, 1);
  if (variant !== ownVariant || !isLive(version, expiresAtMs, a, b, c, nowMs)) return false;
  setState(expiresAtMs, a, b, c, d, e);
  return true;
}

/** Loads the step's state and penalty from a key's value. Whatever is not in this format counts as nothing. */
export function readRecords(
  value: string | false,
  ownVariant: number,
  needsPenalty: boolean,
  nowMs: number,
): void {
  setState(0, 0, 0, 0, 0, 0);
  state.changed = false;
  step.penalty = undefined;
  otherRecords = '';
  othersExpireAtMs = 0;
  if (value !== false && value.length % RECORD_BYTES === 0) {
    for (const position of $range(1, value.length, RECORD_BYTES)) {
      const [version, variant, expiresAtMs, a, b, c, d, e] = unpackAt(RECORD_LAYOUT, value, position);
      if (isLive(version, expiresAtMs, a, b, c, nowMs)) {
        if (variant === ownVariant) {
          setState(expiresAtMs, a, b, c, d, e);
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

export function packState(ownVariant: number): string {
  return pack(
    RECORD_LAYOUT,
    FORMAT_VERSION,
    ownVariant,
    state.expiresAtMs,
    state.atMs,
    state.spent,
    state.extra,
    state.charged,
    state.epoch,
  );
}

/** The value that was read last, with the step's state and penalty as they are now. */
export function packRecords(ownVariant: number, nowMs: number): string {
  // New records go in front: Lua skips the copy only when the second part is empty.
  let value = otherRecords;
  valueExpiresAtMs = othersExpireAtMs;
  if (state.expiresAtMs > nowMs) {
    value = packState(ownVariant) + value;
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
  if (value === '') {
    call('DEL', key);
  } else if (expiresAtMs === SAME_EXPIRY) {
    call('SET', key, value, 'KEEPTTL');
  } else {
    if (expiresAtMs !== spelledMs) {
      spelledMs = expiresAtMs;
      spelledText = format('%d', expiresAtMs);
    }
    call('SET', key, value, 'PXAT', spelledText);
  }
}
