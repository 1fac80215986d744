import type { Decision, LimitResult } from '../../limiter/types';
import { suggest } from '../../policy/validate';
import { WeirgateError } from '../../support/errors';
import type { Charge, Visit } from './visit';

export interface Limited {
  rateLimit?: Decision;
}

const done = (): Promise<void> => Promise.resolve();

/** `req.rateLimit` of a request that no limit applied to, so that a handler can use it regardless. */
export const UNLIMITED: Decision = Object.freeze({
  allowed: true,
  reason: undefined,
  remaining: Infinity,
  retryAfterMs: 0,
  resetMs: 0,
  delayMs: 0,
  degraded: false,
  limits: Object.freeze([]),
  refund: done,
  settle: done,
  release: done,
  abandon() {},
});

/** Lets a request through that no limit applies to. */
export function passFreely(request: unknown): undefined {
  (request as Limited).rateLimit ||= UNLIMITED;
  return undefined;
}

const isRate = ({ result: { algorithm } }: Charge): boolean =>
  algorithm !== 'concurrency' && algorithm !== 'adaptive';

const sameBudget = (a: Charge, b: Charge): boolean =>
  a.name === b.name && a.result.key.kind === b.result.key.kind && a.result.key.id === b.result.key.id;

/**
 * `req.rateLimit` from the second stage on. It reads as the latest stage's decision, and its methods reach
 * what earlier stages charged: always for a policy that is named, otherwise only for this stage's policies.
 */
export class RequestDecision implements Decision {
  readonly allowed: boolean;
  readonly reason: Decision['reason'];
  readonly remaining: number;
  readonly retryAfterMs: number;
  readonly resetMs: number;
  readonly delayMs: number;
  readonly degraded: boolean;
  readonly limits: readonly LimitResult[];
  readonly #visit: Visit;
  readonly #own: readonly Charge[];

  /** `own` holds the latest charge of each of the stage's policies, which an earlier stage may have made. */
  constructor(latest: Decision, own: readonly Charge[], visit: Visit) {
    let tightest: { remaining: number; resetMs: number } = latest;
    for (const { result } of own)
      if (!result.shadow && result.remaining < tightest.remaining) tightest = result;
    this.allowed = latest.allowed;
    this.reason = latest.reason;
    this.remaining = tightest.remaining;
    this.retryAfterMs = latest.retryAfterMs;
    this.resetMs = tightest.resetMs;
    this.delayMs = latest.delayMs;
    this.degraded = latest.degraded;
    this.limits = own.map(({ result }) => result);
    this.#visit = visit;
    this.#own = own;
  }

  async refund(policy?: string): Promise<void> {
    const budgets = policy === undefined ? this.#own : [this.#named(policy)];
    const payments = budgets.flatMap((budget) => this.#paymentsTo(budget));
    await Promise.all(payments.map(({ decision, result }) => decision.refund(result.policy)));
  }

  async settle(cost: number | Readonly<Record<string, number>>): Promise<void> {
    const totals =
      typeof cost === 'object' && cost !== null
        ? Object.entries(cost).map(([policy, total]) => ({ budget: this.#named(policy), total }))
        : this.#rateBudgets().map((budget) => ({ budget, total: cost }));
    const costs = new Map<Decision, Record<string, number>>();
    for (const { budget, total } of totals) {
      // Earlier payments stand as far as the total covers them, and the last one makes up the rest.
      let left = total;
      this.#paymentsTo(budget).forEach(({ decision, result }, index, payments) => {
        const share = index === payments.length - 1 ? left : Math.min(left, result.cost);
        costs.set(decision, { ...costs.get(decision), [result.policy]: share });
        left -= share;
      });
    }
    await Promise.all([...costs].map(([decision, byPolicy]) => decision.settle(byPolicy)));
  }

  async release(): Promise<void> {
    await Promise.all(this.#visit.charges.map(({ decision }) => decision.release()));
  }

  abandon(): void {
    for (const { decision } of this.#visit.charges) decision.abandon();
  }

  /** This stage's rate policies or, where it only holds slots, those of the nearest stage before it. */
  #rateBudgets(): Charge[] {
    const own = this.#own.filter(isRate);
    if (own.length > 0) return own;
    const earlier = this.#visit.charges.filter(isRate);
    return earlier.filter(({ decision }) => decision === earlier.at(-1)!.decision);
  }

  #named(policy: string): Charge {
    const { charges } = this.#visit;
    const charge = charges.filter(({ result }) => result.policy === policy).at(-1);
    if (charge) return charge;
    const hint = suggest(
      policy,
      charges.map(({ result }) => result.policy),
    );
    throw new WeirgateError(
      'WEIRGATE_UNKNOWN_POLICY',
      `This request was not charged to "${policy}". ${hint}`,
    );
  }

  #paymentsTo(budget: Charge): Charge[] {
    return this.#visit.charges.filter((charge) => charge.decision.allowed && sameBudget(charge, budget));
  }
}
