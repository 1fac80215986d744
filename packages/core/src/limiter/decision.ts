import { ALLOWED, NO_ROOM, type Step } from '../algorithms/model';
import type { Identity } from '../identity/types';
import type { Budget } from '../policy/compiled';
import { MAX_UNITS } from '../policy/schema';
import { show, suggest } from '../policy/validate';
import { Claim } from '../stores/claim';
import { WeirgateError } from '../support/errors';
import { checkCost } from './arguments';
import { bindingLimit, reasonOf, remainingOf, resetMsOf, resultOf, retryAfterMsOf, tighter } from './results';
import type { Decision, LimitResult, Reason } from './types';

/** What a decision calls to change its charges afterwards. Each claim's charge is closed at most once. */
export interface Ledger {
  /** Leaves each claim charged with its true cost, where `costOf` gives one. */
  close(claims: readonly Claim[], costOf: (claim: Claim) => number | undefined): Promise<void>;
  abandon(claims: readonly Claim[]): void;
}

const isDegraded = (claim: Claim) => claim.degraded;

/** All that a usual consume leaves behind. It becomes a claim only if someone asks for more than the decision's own fields. */
interface Receipt {
  readonly budget: Budget;
  readonly key: Identity;
  readonly cost: number;
  readonly epoch: number;
  readonly chargedAtMs: number;
  readonly chargedThrough: number;
}

/** The decision on the step of a usual consume. */
export function decisionOnStep(budget: Budget, key: Identity, step: Step, ledger: Ledger): Decision {
  const { cost, epoch, chargedAtMs, chargedThrough } = step;
  const receipt = { budget, key, cost, epoch, chargedAtMs, chargedThrough };
  return epoch === 0
    ? new Outcome(
        reasonOf(NO_ROOM, budget),
        step.remaining,
        step.retryAfterMs,
        step.resetMs,
        0,
        false,
        receipt,
        ledger,
      )
    : new Outcome(undefined, step.remaining, 0, step.resetMs, step.delayMs, false, receipt, ledger);
}

/** The claims' answers do not change from here on. */
export function decisionOn(claims: readonly Claim[], ledger: Ledger): Decision {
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
  const refusal = allowed ? undefined : claims[bindingLimit(claims)];
  return new Outcome(
    refusal && reasonOf(refusal.verdict, refusal.budget),
    tightest === undefined ? Infinity : remainingOf(tightest),
    retryAfterMs,
    tightest === undefined ? 0 : resetMsOf(tightest),
    allowed ? delayMs : 0,
    tightest === undefined ? claims.some(isDegraded) : degraded,
    claims,
    ledger,
  );
}

class Outcome implements Decision {
  readonly allowed: boolean;
  readonly reason: Reason | undefined;
  readonly remaining: number;
  readonly retryAfterMs: number;
  readonly resetMs: number;
  readonly delayMs: number;
  readonly degraded: boolean;
  #charges: readonly Claim[] | Receipt;
  readonly #ledger: Ledger;
  #limits: readonly LimitResult[] | undefined;

  constructor(
    reason: Reason | undefined,
    remaining: number,
    retryAfterMs: number,
    resetMs: number,
    delayMs: number,
    degraded: boolean,
    charges: readonly Claim[] | Receipt,
    ledger: Ledger,
  ) {
    this.allowed = reason === undefined;
    this.reason = reason;
    this.remaining = remaining;
    this.retryAfterMs = retryAfterMs;
    this.resetMs = resetMs;
    this.delayMs = delayMs;
    this.degraded = degraded;
    this.#charges = charges;
    this.#ledger = ledger;
  }

  get #claims(): readonly Claim[] {
    const charges = this.#charges;
    if (!('budget' in charges)) return charges;
    const claim = new Claim(charges.budget, charges.key, charges.cost);
    claim.verdict = this.allowed ? ALLOWED : NO_ROOM;
    claim.remaining = this.remaining;
    claim.retryAfterMs = this.retryAfterMs;
    claim.resetMs = this.resetMs;
    claim.epoch = charges.epoch;
    claim.chargedAtMs = charges.chargedAtMs;
    claim.chargedThrough = charges.chargedThrough;
    return (this.#charges = [claim]);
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

// Resolving a promise looks for a `then` on its value. Ending that search here saves a fifteenth of a decision.
void Object.defineProperty(Outcome.prototype, 'then', { value: undefined });
