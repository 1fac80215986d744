import type { CompiledPolicy } from '@weirgate/core/internal';
import type { Setup } from '../setup';
import { describeBudget, mostInAnyWindow, passesWithin } from './allowance';
import { innerGroups, plansOf, usualCost } from './findings';

const SPANS_MS = { atOnce: 0, second: 1000, minute: 60_000, hour: 3_600_000, day: 86_400_000 };

/** JSON has no infinity. */
const orUnlimited = (count: number) => (count === Infinity ? ('unlimited' as const) : count);

/** Each policy's numbers, plan by plan, in cost units. */
export function listBudgets({ engine, edge, inner, config }: Setup) {
  const stageOf = (policy: CompiledPolicy) =>
    edge.includes(policy) ? 'edge' : config.defaults && inner.includes(policy) ? 'defaults' : undefined;
  return engine.policies().flatMap((policy) =>
    plansOf([policy]).map((plan) => {
      const budget = policy.budgetFor(plan);
      const counted = !budget.unlimited && !policy.holdsSlots;
      return {
        policy: policy.name,
        plan,
        stage: stageOf(policy),
        mode: policy.mode,
        algorithm: policy.algorithm,
        allowance: policy.mode === 'off' ? 'off' : describeBudget(budget),
        atOnce: budget.unlimited ? undefined : budget.rule.capacity,
        mostInOneWindow: counted ? mostInAnyWindow(budget) : undefined,
      };
    }),
  );
}

/** The requests that one fresh client at one address gets through every enforced stage, plan by plan. */
export function listEntitlements(setup: Setup) {
  const isRate = ({ mode, count, holdsSlots }: CompiledPolicy) =>
    mode === 'enforce' && count === 'all' && !holdsSlots;
  const groups = innerGroups(setup).filter((group) => group.some(isRate));
  return (groups.length > 0 ? groups : [[]]).flatMap((group) => {
    const policies = [...group, ...setup.edge].filter(isRate);
    return (policies.length > 0 ? plansOf(policies) : []).map((plan) => {
      const heldBy = new Set<string>();
      const within = Object.entries(SPANS_MS).map(([span, spanMs]) => {
        const counts = policies.map(
          (policy) => passesWithin(policy.budgetFor(plan), spanMs) / usualCost(setup, policy),
        );
        const fewest = Math.min(...counts);
        if (fewest < Infinity) heldBy.add(policies[counts.indexOf(fewest)].name);
        return [span, orUnlimited(Math.floor(fewest))];
      });
      const requests = Object.fromEntries(within) as Record<keyof typeof SPANS_MS, number | 'unlimited'>;
      return { plan, policies: policies.map(({ name }) => name), requests, heldBy: [...heldBy] };
    });
  });
}
