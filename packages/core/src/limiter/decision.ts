import { ALLOWED, BLOCKED, LOCKED_OUT, OFFENCE, TOO_COSTLY } from '../algorithms/model';
import { MAX_UNITS } from '../policy/schema';
import { show, suggest } from '../policy/validate';
import { OVERLOADED, refuses, UNAVAILABLE, type Claim } from '../stores/claim';
import { WeirgateError } from '../support/errors';
import type { Decision, LimitResult, Reason } from './types';

/** What a decision calls to change its charges afterwards. Each claim's charge is closed at most once. */
export interface Ledger {
  /** Leaves each claim charged with its true cost, where `costOf` gives one. */
  close(claims: readonly Claim[], costOf: (claim: Claim) => number | undefined): Promise<void>;
  abandon(claims: readonly Claim[]): void;
}

export function checkCost(cost: number): number {
  if (Number.isInteger(cost) && cost >= 0) return cost;
  throw new WeirgateError('WEIRGATE_BAD_COST', `A cost is a whole number, 0 or more; got ${show(cost)}.`);
}

function reasonOf({ verdict, budget }: Claim): Reason {
  if (verdict === TOO_COSTLY) return 'too-costly';
  if (verdict === BLOCKED) return 'blocked';
  if (verdict === OFFENCE || verdict === LOCKED_OUT) return 'lockout';
  if (verdict === UNAVAILABLE) return 'store-unavailable';
  if (verdict === OVERLOADED) return 'overloaded';
  if (budget.policy.holdsSlots) return 'concurrency';
  return budget.quota ? 'quota' : 'rate';
}

function resultOf(claim: Claim): LimitResult {
  const { budget, rule, remaining } = claim;
  const allowed = claim.verdict === ALLOWED;
  const boundless = budget.unlimited;
  return {
    policy: budget.policy.name,
    plan: budget.plan,
    algorithm: budget.policy.algorithm,
    key: claim.key,
    cost: claim.askedCost,
    allowed,
    reason: allowed ? undefined : reasonOf(claim),
    limit: boundless ? Infinity : rule.limit,
    windowMs: budget.windowMs,
    capacity: boundless ? Infinity : rule.capacity,
    remaining: boundless && allowed ? Infinity : remaining,
    retryAfterMs: claim.verdict === TOO_COSTLY ? Infinity : claim.retryAfterMs,
    resetMs: boundless ? claim.retryAfterMs : claim.resetMs,
    shadow: rule.shadow,
    nearLimit: !boundless && remaining * claim.weight <= budget.warnAtRemaining,
  };
}

/** A policy that fails closed outranks every other refusal; then the longest wait does. */
const urgency = (limit: LimitResult) =>
  limit.reason === 'store-unavailable' ? Infinity : limit.retryAfterMs;

/** The index of the limit that a decision is about: the most urgent refusal, else the tightest enforced limit. */
export function bindingLimit(limits: readonly LimitResult[]): number {
  let binding = 0;
  for (let index = 1; index < limits.length; index++) {
    const limit = limits[index];
    const best = limits[binding];
    if (limit.shadow) continue;
    if (
      best.shadow ||
      (limit.allowed ? best.allowed && tighter(limit, best) : best.allowed || urgency(limit) > urgency(best))
    ) {
      binding = index;
    }
  }
  return binding;
}

const tighter = (a: LimitResult, b: LimitResult) =>
  a.remaining < b.remaining || (a.remaining === b.remaining && a.resetMs > b.resetMs);

export class Outcome implements Decision {
  readonly allowed: boolean;
  readonly reason: Reason | undefined;
  readonly remaining: number;
  readonly retryAfterMs: number;
  readonly resetMs: number;
  readonly delayMs: number;
  readonly degraded: boolean;
  readonly limits: readonly LimitResult[];
  readonly #claims: readonly Claim[];
  readonly #ledger: Ledger;

  constructor(claims: readonly Claim[], ledger: Ledger) {
    const limits = claims.length === 1 ? [resultOf(claims[0])] : claims.map(resultOf);
    let allowed = true;
    let degraded = false;
    let retryAfterMs = 0;
    let delayMs = 0;
    let tightest: LimitResult | undefined;
    for (let index = 0; index < claims.length; index++) {
      const claim = claims[index];
      const limit = limits[index];
      degraded ||= claim.degraded;
      if (limit.shadow) continue;
      if (refuses(claim)) allowed = false;
      if (limit.retryAfterMs > retryAfterMs) retryAfterMs = limit.retryAfterMs;
      if (claim.delayMs > delayMs) delayMs = claim.delayMs;
      if (tightest === undefined || tighter(limit, tightest)) tightest = limit;
    }
    this.allowed = allowed;
    this.reason = allowed ? undefined : limits[bindingLimit(limits)].reason;
    this.remaining = tightest === undefined ? Infinity : tightest.remaining;
    this.retryAfterMs = retryAfterMs;
    this.resetMs = tightest === undefined ? 0 : tightest.resetMs;
    this.delayMs = allowed ? delayMs : 0;
    this.degraded = degraded;
    this.limits = limits;
    this.#claims = claims;
    this.#ledger = ledger;
  }

  async refund(policy?: string): Promise<void> {
    if (policy !== undefined) this.#checkNamed(policy);
    const asked = (claim: Claim) => policy === undefined || claim.budget.policy.name === policy;
    return this.#ledger.close(this.#claims, (claim) => (asked(claim) ? 0 : undefined));
  }

  async settle(cost: number | Readonly<Record<string, number>>): Promise<void> {
    const byName = typeof cost === 'object' && cost !== null ? new Map(Object.entries(cost)) : undefined;
    for (const name of byName?.keys() ?? []) this.#checkNamed(name);
    for (const each of byName?.values() ?? [cost as number]) checkCost(each);
    return this.#ledger.close(this.#claims, ({ budget: { policy } }) => {
      const trueCost = byName ? byName.get(policy.name) : (cost as number);
      return trueCost === undefined || policy.holdsSlots ? undefined : Math.min(trueCost, MAX_UNITS);
    });
  }

  release(): Promise<void> {
    return this.#ledger.close(this.#claims, (claim) => (claim.budget.policy.holdsSlots ? 0 : undefined));
  }

  abandon(): void {
    this.#ledger.abandon(this.#claims);
  }

  #checkNamed(name: string): void {
    const names = this.limits.map((limit) => limit.policy);
    if (names.includes(name)) return;
    throw new WeirgateError(
      'WEIRGATE_UNKNOWN_POLICY',
      `This decision has no policy ${show(name)}. ${suggest(name, names)}`,
    );
  }
}
