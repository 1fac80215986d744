// What Node and the batch script say to each other. Compiled to Lua too.
//
// KEYS: a marker for this batch, if it has one; then each claim's key, followed by its log's key if it has a log.
// ARGV[1]: a JSON list of numbers. First the batch's id, its deadline in server time (0 for none), 1 if it has a
// marker, and a test clock's time (-1 for none). Then for each call its operation and its number of claims, and for
// each claim the ARGV index of its rule, its cost and, for a refund or a recharge, the three numbers of its receipt.
// ARGV[2...]: each rule once, as JSON.
// Reply: a head, then an answer for each claim if the batch was applied.
import type { Rule } from '../algorithms/model';

/** A rule, and the number that names its records. */
export interface WireRule extends Rule {
  readonly variant: number;
}

export const HEADER_NUMBERS = 4;

/** Status, batch id, server time. */
export const HEAD_LAYOUT = '<Bdd';
export const HEAD_BYTES = 17;
/** Verdict, remaining, retryAfterMs, resetMs, delayMs, epoch, chargedAtMs, chargedThrough. */
export const ANSWER_LAYOUT = '<Bddddddd';
export const ANSWER_BYTES = 57;

export const APPLIED = 0;
/** It came after its deadline and changed nothing. */
export const LATE = 1;
/** An earlier copy was applied; this one changed nothing. */
export const REPEATED = 2;

/** A marker outlives its batch's deadline by this much. */
export const MARKER_GRACE_MS = 1000;
