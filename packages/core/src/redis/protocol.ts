// What Node and the batch script say to each other. Compiled to Lua too. Lua hashes every byte of every string
// that it meets, so both directions are kept short.
//
// KEYS: each key once, then a marker for this batch, if it has one.
// ARGV: the request, which is a header, runs of calls, and each rule once. All are little-endian structs.
// Reply: the status, the batch's id and the server's time in microseconds; then, if the batch was applied, an answer
// for each claim. That of a usual charge is the record that it was made on, or null for none, from which Node works
// out the rest by the same arithmetic: Redis's one thread has less time to spare. Any other is integers.

/** Batch id; deadline in server time, or 0; a test clock's time, or -1; keys but the marker; where the runs end. */
export const HEADER_LAYOUT = '<dddHH';
export const HEADER_BYTES = 28;

/** A run starts with three bytes: an operation, the claims in each call, and the calls. Their claims follow. */
export const RUN_BYTES = 3;
/** Places, from 1, of its key and its log's key in KEYS, and of its rule's first byte after the runs; cost. */
export const CLAIM_LAYOUT = '<HHHd';
export const CLAIM_BYTES = 14;
/** Follows the claim of a refund or a recharge: epoch, chargedAtMs, chargedThrough. */
export const RECEIPT_LAYOUT = '<ddd';
export const RECEIPT_BYTES = 24;

/** Variant, algorithm, limit, windowMs, capacity, maxWaitMs. */
export const RULE_LAYOUT = '<dddddd';
/** The rest of a rule: 1 in shadow mode, and the lockout's three times, or zeros. */
export const PENALTY_RULE_LAYOUT = '<dddd';
export const PENALTY_RULE_AT = 48;
export const RULE_BYTES = 80;

export const APPLIED = 0;
/** It came after its deadline and changed nothing. */
export const LATE = 1;
/** An earlier copy was applied; this one changed nothing. */
export const REPEATED = 2;
export const HEAD_NUMBERS = 3;

/**
 * An answer in integers starts with `remaining` times this, plus a code, and then `resetMs`. A code that is a verdict goes on
 * with `retryAfterMs` and `delayMs`. The two below go on with `epoch` and `chargedThrough`.
 */
export const CODES = 8;
/** Charged at the batch's time, with no delay. */
export const CHARGED_NOW = 6;
/** Ends with `chargedAtMs` and `delayMs`. */
export const CHARGED_AT = 7;

/** A marker outlives its batch's deadline by this much. */
export const MARKER_GRACE_MS = 1000;
