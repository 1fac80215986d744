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

const isDegraded = (claim: Claim) => claim.degraded;
const remainingOf = (claim: Claim) =>
  claim.budget.unlimited && claim.verdict === ALLOWED ? Infinity : claim.remaining;
const retryAfterMsOf = (claim: Claim) => (claim.verdict === TOO_COSTLY ? Infinity : claim.retryAfterMs);
const resetMsOf = (claim: Claim) => (claim.budget.unlimited ? claim.retryAfterMs : claim.resetMs);

function resultOf(claim: Claim): LimitResult {
  const { budget, rule } = claim;
  const allowed = claim.verdict === ALLOWED;
  return {
    policy: budget.policy.name,
    plan: budget.plan,
    algorithm: budget.policy.algorithm,
    key: claim.key,
    cost: claim.askedCost,
    allowed,
    reason: allowed ? undefined : reasonOf(claim),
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

const tighter = (a: Claim, b: Claim) =>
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

export class Outcome implements Decision {
  readonly allowed: boolean;
  readonly reason: Reason | undefined;
  readonly remaining: number;
  readonly retryAfterMs: number;
  readonly resetMs: number;
  readonly delayMs: number;
  readonly degraded: boolean;
  readonly #claims: readonly Claim[];
  readonly #ledger: Ledger;
  #limits: readonly LimitResult[] | undefined;

  /** The claims' answers do not change from here on. */
  constructor(claims: readonly Claim[], ledger: Ledger) {
    let allowed = true;
    let degraded = false;
    let retryAfterMs = 0;
    let delayMs = 0;
    let tightest: Claim | undefined;
    for (let index = 0; index < claims.length; index++) {
      const claim = claims[index];
      if (claim.rule.shadow) continue;
      if (claim.degraded) degraded = true;
      if (claim.verdict !== ALLOWED) {
        allowed = false;
        retryAfterMs = Math.max(retryAfterMs, retryAfterMsOf(claim));
      }
      if (claim.delayMs > delayMs) delayMs = claim.delayMs;
      if (tightest === undefined || tighter(claim, tightest)) tightest = claim;
    }
    this.allowed = allowed;
    this.reason = allowed ? undefined : reasonOf(claims[bindingLimit(claims)]);
    this.remaining = tightest === undefined ? Infinity : remainingOf(tightest);
    this.retryAfterMs = retryAfterMs;
    this.resetMs = tightest === undefined ? 0 : resetMsOf(tightest);
    this.delayMs = allowed ? delayMs : 0;
    this.degraded = tightest === undefined ? claims.some(isDegraded) : degraded;
    this.#claims = claims;
    this.#ledger = ledger;
  }

  /** Made when first read, since most callers only ask whether they may go on. */
  get limits(): readonly LimitResult[] {
    const claims = this.#claims;
    return (this.#limits ??= claims.length === 1 ? [resultOf(claims[0])] : claims.map(resultOf));
  }

  toJSON(): object {
    return { ...this, limits: this.limits };
  }

  [Symbol.for('nodejs.util.inspect.custom')](): object {
    return this.toJSON();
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
