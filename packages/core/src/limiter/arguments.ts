// Checks what a caller passes to the limiter.
import { show } from '../policy/validate';
import type { Claim } from '../stores/claim';
import { WeirgateError } from '../support/errors';
import { isPriority } from './slots/adaptive-limit';
import type { DecisionOptions, LimitOptions, LimitRequest } from './types';

const MAX_LIMITS_PER_DECISION = 64;

export const badArgument = (message: string) => new WeirgateError('WEIRGATE_BAD_ARGUMENT', message);

export function checkCost(cost: number): number {
  if (Number.isInteger(cost) && cost >= 0) return cost;
  throw new WeirgateError('WEIRGATE_BAD_COST', `A cost is a whole number, 0 or more; got ${show(cost)}.`);
}

export const costIn = (terms: LimitOptions | undefined): number =>
  terms?.cost === undefined ? 1 : checkCost(terms.cost);

export function checkOptions(options: DecisionOptions): void {
  if (typeof options !== 'object' || options === null) {
    throw badArgument(`Options are an object such as { cost: 5 }; got ${show(options)}.`);
  }
  const { priority } = options;
  if (priority !== undefined && !isPriority(priority)) {
    throw badArgument(`A priority is 'critical', 'high', 'normal' or 'low'; got ${show(priority)}.`);
  }
}

export function checkRequests(requests: readonly LimitRequest[]): void {
  if (requests?.length <= MAX_LIMITS_PER_DECISION) return;
  throw badArgument(
    `A decision takes a list of at most ${MAX_LIMITS_PER_DECISION} { policy, key } requests.`,
  );
}

/** Two requests on one state are one claim for their sum; checked apart, both could pass on the same room. */
export function addClaim(claims: Claim[], claim: Claim): void {
  const { budget, key } = claim;
  for (const twin of claims) {
    if (twin.budget.policy !== budget.policy || twin.budget.plan !== budget.plan) continue;
    if (twin.key.id !== key.id || twin.key.kind !== key.kind) continue;
    twin.askedCost += claim.askedCost;
    if (!twin.budget.unlimited) twin.cost = twin.askedCost;
    return;
  }
  claims.push(claim);
}
