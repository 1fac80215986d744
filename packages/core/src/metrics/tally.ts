import type { LimitResult, Reason } from '../limiter/types';
import type { Outcome } from './outcome';

/** The most combinations of policy, plan and route. Later routes are counted under `OTHER_ROUTES`. */
export const MAX_ROUTE_SERIES = 5000;
const OTHER_ROUTES = '(other)';

type Labels = Record<string, string>;
export type Sample = readonly [value: number, labels: Labels];

interface Counts {
  readonly labels: Labels;
  allowed: number;
  refusedByOther: number;
  readonly refused: Map<Reason | undefined, number>;
  readonly wouldRefuse: Map<Reason | undefined, number>;
}

function childOf<Value>(parent: Map<string, Map<string, Value>>, name: string): Map<string, Value> {
  let child = parent.get(name);
  if (child === undefined) parent.set(name, (child = new Map<string, Value>()));
  return child;
}

/** Counts decisions with three map look-ups and no allocation. Labels are only put together for a scrape. */
export class DecisionTally {
  private readonly byPolicy = new Map<string, Map<string, Map<string, Counts>>>();
  private readonly all: Counts[] = [];

  add(outcome: Outcome, limit: LimitResult, route: string | undefined): void {
    const counts = this.countsOf(limit.policy, limit.plan ?? '', route ?? '');
    if (outcome === 'allowed') counts.allowed++;
    else if (outcome === 'refused-by-other') counts.refusedByOther++;
    else {
      const byReason = outcome === 'refused' ? counts.refused : counts.wouldRefuse;
      byReason.set(limit.reason, (byReason.get(limit.reason) ?? 0) + 1);
    }
  }

  *samples(): Iterable<Sample> {
    for (const { labels, allowed, refusedByOther, refused, wouldRefuse } of this.all) {
      const sample = (value: number, outcome: Outcome, reason = ''): Sample => [
        value,
        { ...labels, outcome, reason },
      ];
      yield sample(allowed, 'allowed');
      if (refusedByOther > 0) yield sample(refusedByOther, 'refused-by-other');
      for (const [reason, value] of refused) yield sample(value, 'refused', reason);
      for (const [reason, value] of wouldRefuse) yield sample(value, 'would-refuse', reason);
    }
  }

  private countsOf(policy: string, plan: string, route: string): Counts {
    const byRoute = childOf(childOf(this.byPolicy, policy), plan);
    const known = byRoute.get(route);
    if (known) return known;
    if (this.all.length >= MAX_ROUTE_SERIES && route !== OTHER_ROUTES)
      return this.countsOf(policy, plan, OTHER_ROUTES);
    const counts: Counts = {
      labels: { policy, plan, route },
      allowed: 0,
      refusedByOther: 0,
      refused: new Map(),
      wouldRefuse: new Map(),
    };
    byRoute.set(route, counts);
    this.all.push(counts);
    return counts;
  }
}

/** A total for each policy. */
export class PolicyTally {
  private readonly totals = new Map<string, number>();

  add(policy: string, amount = 1): void {
    this.totals.set(policy, (this.totals.get(policy) ?? 0) + amount);
  }

  samples(): Sample[] {
    return [...this.totals].map(([policy, value]) => [value, { policy }]);
  }
}
