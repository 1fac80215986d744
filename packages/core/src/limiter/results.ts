// How one limit's answer reads to a caller, and which of several matters most.
import { ALLOWED, BLOCKED, LOCKED_OUT, OFFENCE, TOO_COSTLY } from '../algorithms/model';
import type { Budget } from '../policy/compiled';
import { OVERLOADED, refuses, UNAVAILABLE, type Claim } from '../stores/claim';
import type { LimitResult, Reason } from './types';

export function reasonOf(verdict: number, budget: Budget): Reason {
  if (verdict === TOO_COSTLY) return 'too-costly';
  if (verdict === BLOCKED) return 'blocked';
  if (verdict === OFFENCE || verdict === LOCKED_OUT) return 'lockout';
  if (verdict === UNAVAILABLE) return 'store-unavailable';
  if (verdict === OVERLOADED) return 'overloaded';
  if (budget.policy.holdsSlots) return 'concurrency';
  return budget.quota ? 'quota' : 'rate';
}

export const remainingOf = (claim: Claim) =>
  claim.budget.unlimited && claim.verdict === ALLOWED ? Infinity : claim.remaining;
export const retryAfterMsOf = (claim: Claim) =>
  claim.verdict === TOO_COSTLY ? Infinity : claim.retryAfterMs;
export const resetMsOf = (claim: Claim) => (claim.budget.unlimited ? claim.retryAfterMs : claim.resetMs);

export function resultOf(claim: Claim): LimitResult {
  const { budget, rule } = claim;
  const allowed = claim.verdict === ALLOWED;
  return {
    policy: budget.policy.name,
    plan: budget.plan,
    algorithm: budget.policy.algorithm,
    key: claim.key,
    cost: claim.askedCost,
    allowed,
    reason: allowed ? undefined : reasonOf(claim.verdict, budget),
    limit: budget.unlimited ? Infinity : rule.limit,
    windowMs: budget.windowMs,
    capacity: budget.unlimited ? Infinity : rule.capacity,
    remaining: remainingOf(claim),
    retryAfterMs: retryAfterMsOf(claim),
    resetMs: resetMsOf(claim),
    shadow: rule.shadow,
    nearLimit: !budget.unlimited && claim.remaining * claim.weight <= budget.warnAtRemaining,
    degraded: claim.degraded,
  };
}

/** A policy that fails closed outranks every other refusal; then the longest wait does. */
const urgency = (claim: Claim) => (claim.verdict === UNAVAILABLE ? Infinity : retryAfterMsOf(claim));

export const tighter = (a: Claim, b: Claim) =>
  remainingOf(a) < remainingOf(b) || (remainingOf(a) === remainingOf(b) && resetMsOf(a) > resetMsOf(b));

function outranks(a: Claim, b: Claim): boolean {
  if (a.rule.shadow || b.rule.shadow) return !a.rule.shadow;
  if (refuses(a) !== refuses(b)) return refuses(a);
  return refuses(a) ? urgency(a) > urgency(b) : tighter(a, b);
}

/** The index of the limit that a decision is about: the most urgent refusal, else the tightest enforced limit. */
export function bindingLimit(claims: readonly Claim[]): number {
  let binding = 0;
  for (let index = 1; index < claims.length; index++)
    if (outranks(claims[index], claims[binding])) binding = index;
  return binding;
}
