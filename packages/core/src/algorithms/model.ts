// This folder is also compiled to the Redis script. Keep to what Lua 5.1 does identically: whole numbers
// below 2^53, plain objects, counted loops, no truthiness of numbers, and top-level names unique in the folder.

export const TOKEN_BUCKET = 1;
export const LEAKY_BUCKET = 2;
export const SLIDING_WINDOW = 3;
export const FIXED_WINDOW = 4;
export const SLIDING_LOG = 5;
export const LEASES = 6;

/** The `windowMs` of a fixed window that follows the UTC calendar month. */
export const CALENDAR_MONTH = 0;

/** A century: the longest that anything is stored or waited for. */
export const FOREVER_MS = 3_155_760_000_000;

export interface LockoutRule {
  readonly baseMs: number;
  readonly maxMs: number;
  readonly forgiveAfterMs: number;
}

export interface Rule {
  readonly algorithm: number;
  readonly limit: number;
  /** For leases, how long one lasts. */
  readonly windowMs: number;
  /** The largest cost that can ever pass. */
  readonly capacity: number;
  /** How far ahead a leaky bucket may book; 0 for the others. */
  readonly maxWaitMs: number;
  readonly shadow: boolean;
  readonly lockout: LockoutRule | undefined;
}

/** Costs by the millisecond in which they were charged: the storage behind logs and leases. */
export interface Entries {
  /** Adds to the newest entry, which is at `atMs`. */
  add(atMs: number, cost: number): void;
  /** Makes an entry after all the others. */
  append(atMs: number, cost: number): void;
  /** Takes up to `cost` out of the entry at `atMs` and returns what it took. */
  take(atMs: number, cost: number): number;
  /** The cost of the entries up to and including `atMs`. */
  costThrough(atMs: number): number;
  /** Drops entries up to and including `atMs` and returns their cost. */
  dropThrough(atMs: number): number;
  /** The time of the entry at which costs, summed from the oldest, reach `cost`. */
  timeReaching(cost: number): number | undefined;
  newestMs(): number | undefined;
  clear(): void;
}

/** What a store keeps for one key of one budget. All zeros is no state. */
export interface State {
  /** The time of the latest charge. Time is held at or after it, so a clock that steps back gives no credit. */
  atMs: number;
  spent: number;
  /** Bucket: a fraction of a unit, over `windowMs`. Sliding window: the previous count. Log: the oldest entry's time. */
  extra: number;
  /** Everything charged since the state was fresh, refunds aside. */
  charged: number;
  /** Tells this life of the key from earlier ones, so that a refund can't cross a reset or an expiry. */
  epoch: number;
  /** When the state equals no state. */
  expiresAtMs: number;
  /** Set when the store must write it back. */
  changed: boolean;
  /** Present for logs and leases. */
  entries: Entries | undefined;
}

/** Blocks and lockouts of one key of one policy, whatever its plan. All zeros is none. */
export interface Penalty {
  blockedUntilMs: number;
  lockedUntilMs: number;
  offences: number;
  /** 1 when the lockout was earned in shadow mode, which enforcement ignores. */
  inShadow: number;
  expiresAtMs: number;
  changed: boolean;
}

export const ALLOWED = 0;
export const NO_ROOM = 1;
/** No room, and this very request started a lockout. */
export const OFFENCE = 2;
export const LOCKED_OUT = 3;
export const BLOCKED = 4;
export const TOO_COSTLY = 5;

/** One limit's part in an operation: what is asked, then the answer, then the receipt for a refund. */
export interface Step {
  rule: Rule;
  /** Units to charge or to give back; for a block, its length in milliseconds. */
  cost: number;
  /** Each unit counts this many times: the fleet's size while an instance limits at its share, else 1. */
  weight: number;

  verdict: number;
  remaining: number;
  retryAfterMs: number;
  resetMs: number;
  /** If charged, the wait for its turn. If not, how long this answer stays the same when left alone. */
  delayMs: number;

  /** The state's epoch when it was charged, or 0 if it was not. */
  epoch: number;
  chargedAtMs: number;
  /** The state's `charged` just after this charge. */
  chargedThrough: number;
}

/** A step with its key's records, as a store hands it to `operate`. */
export interface LoadedStep extends Step {
  state: State;
  /** A store may leave it out when there is none, unless the operation can make one. */
  penalty: Penalty | undefined;
}

/**
 * Pure integer arithmetic. `atMs` is the current time, held at or after the state's own.
 * @noSelf
 */
export interface Algorithm {
  /** Units that fit now; negative when overdrawn. A mere look, perhaps without the key's own overrides, drops nothing. */
  room: (state: State, rule: Rule, atMs: number, looking: boolean) => number;
  /** The first time at which `cost` fits, given that it does not now but is within capacity. */
  fitsAtMs: (state: State, rule: Rule, atMs: number, cost: number) => number;
  /** Spends `cost` without looking for room. The caller then moves `state.atMs`. */
  charge: (state: State, rule: Rule, atMs: number, cost: number) => void;
  /** Gives back at most `cost` of the receipt's charge, and never more than it still weighs. */
  refund: (state: State, rule: Rule, receipt: Step, cost: number) => void;
  /** When the state will equal no state. */
  freshAtMs: (state: State, rule: Rule) => number;
}
