// What Node and the batch script say to each other, as little-endian structs. Compiled to Lua too.
//
// KEYS: a marker for this batch, if it has one, then each key once.
// ARGV: the request, a header followed by the claims of each call; then each rule once.
// Reply: a head, then an answer for each claim if the batch was applied.

/** Batch id; deadline in server time, or 0; a test clock's time, or -1; 1 if there is a marker. */
export const HEADER_LAYOUT = '<dddB';
export const HEADER_BYTES = 25;

/** Each claim starts with two bytes, its call's operation and number of claims, and ends with its receipt. */
export const CLAIM_BYTES = 41;
/** Places of its key and its log's key in KEYS, and of its rule in ARGV; 1 for the key's last claim; the cost. */
export const CLAIM_LAYOUT = '<HHHBd';
export const CLAIM_OFFSET = 2;
/** Epoch, chargedAtMs, chargedThrough. */
export const RECEIPT_LAYOUT = '<ddd';
export const RECEIPT_OFFSET = 17;

/** Variant, algorithm, limit, windowMs, capacity, maxWaitMs, shadow, and the lockout's three times, or zeros. */
export const RULE_LAYOUT = '<dddddddddd';

/** Status, batch id, server time. */
export const HEAD_LAYOUT = '<Bdd';
export const HEAD_BYTES = 17;
/** Verdict, remaining, retryAfterMs, resetMs, delayMs, and the receipt. */
export const ANSWER_LAYOUT = '<Bddddddd';
export const ANSWER_BYTES = 57;

export const APPLIED = 0;
/** It came after its deadline and changed nothing. */
export const LATE = 1;
/** An earlier copy was applied; this one changed nothing. */
export const REPEATED = 2;

/** A marker outlives its batch's deadline by this much. */
export const MARKER_GRACE_MS = 1000;
