import {
  ALLOWED,
  TOO_COSTLY,
  type LoadedStep,
  type Penalty,
  type Rule,
  type State,
} from '../algorithms/model';
import { CONSUME, PEEK } from '../algorithms/operations';
import type { Identity } from '../identity/types';
import type { Budget } from '../policy/compiled';

/** Verdicts that no algorithm gives. */
export const UNAVAILABLE = 6;
export const OVERLOADED = 7;

/** What a client is told to wait when nobody knows how long it will take. */
export const UNKNOWN_WAIT_MS = 1000;

export const emptyState = (): State => ({
  atMs: 0,
  spent: 0,
  extra: 0,
  charged: 0,
  epoch: 0,
  expiresAtMs: 0,
  changed: false,
  entries: undefined,
});

const UNLOADED = emptyState();

/** One budget and one identity on their way to a store and back. Afterwards it is the receipt for a refund. */
export class Claim implements LoadedStep {
  rule: Rule;
  cost: number;
  weight = 1;
  verdict = ALLOWED;
  remaining = 0;
  retryAfterMs = 0;
  resetMs = 0;
  delayMs = 0;
  epoch = 0;
  chargedAtMs = 0;
  chargedThrough = 0;
  /** Only meaningful inside a memory store's call. */
  state = UNLOADED;
  penalty: Penalty | undefined = undefined;
  /** Answered by something other than the limiter's store. A charge made so is refunded in memory. */
  degraded = false;
  /** Counted in a full memory store's overflow bucket. */
  overflowed = false;
  /** Set once its charge has been refunded, settled or released. */
  closed = false;
  /** What the limiter keeps for the concurrency slot that it holds. */
  lease: unknown = undefined;

  constructor(
    readonly budget: Budget,
    readonly key: Identity,
    public askedCost: number,
  ) {
    this.rule = budget.rule;
    this.cost = budget.unlimited ? 0 : askedCost;
  }
}

/** A copy of a claim's receipt for a later operation, which leaves the claim's own answer as it was. */
export function followUp(claim: Claim, cost: number): Claim {
  const next = new Claim(claim.budget, claim.key, cost);
  next.weight = claim.weight;
  next.degraded = claim.degraded;
  next.overflowed = claim.overflowed;
  next.epoch = claim.epoch;
  next.chargedAtMs = claim.chargedAtMs;
  next.chargedThrough = claim.chargedThrough;
  return next;
}

/** Readies an uncharged claim to be asked again, under `budget`. An earlier attempt may have been made on the fallback. */
export function askAgain(claim: Claim, budget: Budget): void {
  const cost = budget.unlimited ? 0 : claim.askedCost;
  Object.assign(claim, { budget, rule: budget.rule, cost, weight: 1, degraded: false, overflowed: false });
}

export const refuses = (claim: Claim): boolean => claim.verdict !== ALLOWED && !claim.rule.shadow;

/**
 * Offers each claim to `answerApart`, and gives the rest with what a store is to do to them. Once one is refused
 * they are only looked at, so that a decision is still charged whole or not at all.
 */
export function restAfter(
  operation: number,
  claims: readonly Claim[],
  answerApart: (claim: Claim) => boolean,
): { operation: number; rest: Claim[] } {
  const rest: Claim[] = [];
  let refused = false;
  for (const claim of claims) {
    if (!answerApart(claim)) rest.push(claim);
    else if (refuses(claim)) refused = true;
  }
  return { operation: refused && operation === CONSUME ? PEEK : operation, rest };
}

/** Gives a claim an answer that no store worked out. Nothing is charged. */
export function answer(claim: Claim, verdict: number, remaining: number, waitMs: number): void {
  claim.verdict = verdict;
  claim.remaining = remaining;
  claim.retryAfterMs = waitMs;
  claim.resetMs = waitMs;
  claim.delayMs = 0;
  claim.epoch = 0;
}

/** Answers a claim that cannot be counted anywhere: it passes unless its policy fails closed or it could never fit. */
export function answerUncounted(claim: Claim): void {
  const { budget, rule } = claim;
  claim.degraded = true;
  if (budget.policy.onStoreFailure === 'closed' && !budget.unlimited)
    answer(claim, UNAVAILABLE, 0, UNKNOWN_WAIT_MS);
  else answer(claim, claim.cost > rule.capacity || rule.limit === 0 ? TOO_COSTLY : ALLOWED, rule.capacity, 0);
}

/** Names a claim's client within its policy. Kinds hold no colon, so no two clients share a name. */
export const clientName = ({ key }: Claim): string => `${key.kind}:${key.id}`;
