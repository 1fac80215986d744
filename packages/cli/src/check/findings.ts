import type { Budget, CompiledPolicy } from '@weirgate/core/internal';
import type { Setup } from '../setup';
import { formatDuration, formatNumber } from '../terminal/text';
import { describeBudget, isBucket, passesWithin, ratePerMs } from './allowance';

/** Limits are compared at this many multiples of each window, and in the long run. */
const WINDOWS_COMPARED = 100;

export interface Finding {
  readonly kind: 'unreachable' | 'too-costly';
  /** The policy to change. */
  readonly policy: string;
  readonly plan: string | undefined;
  readonly message: string;
}

export interface Remarks {
  readonly findings: Finding[];
  /** Worth knowing, but possibly meant. */
  readonly notes: Set<string>;
}

/** One entry, `undefined`, where there are no plans. */
export function plansOf(policies: readonly CompiledPolicy[]): (string | undefined)[] {
  const plans = new Set(policies.flatMap((policy) => [...policy.plans.keys()]));
  return plans.size > 0 ? [...plans] : [undefined];
}

/** What a request to an unlisted path costs: 1, unless a catch-all route prices it. */
export const usualCost = ({ routes, costOf }: Setup, policy: CompiledPolicy): number =>
  costOf(routes.match('GET', '/ /'), policy) || 1;

/** The inner policies that a request passes together. Without `defaults`, any one of them may stand alone. */
export function innerGroups({ config, inner }: Setup): CompiledPolicy[][] {
  const live = inner.filter(({ mode, count }) => mode !== 'off' && count === 'all');
  return config.defaults ? [live] : live.map((policy) => [policy]);
}

const label = ({ policy, plan }: Budget) =>
  `"${policy.name}"${plan === undefined ? '' : ` on plan "${plan}"`}`;
const withNumbers = (budget: Budget) => `${label(budget)} (${describeBudget(budget)})`;
const least = (budgets: Budget[], size: (budget: Budget) => number) =>
  budgets.reduce((a, b) => (size(b) < size(a) ? b : a));

/** Says how `outer` passes less than `inner` together promise, if it does. */
function shortfall(setup: Setup, outer: Budget, inner: Budget[]): string | undefined {
  const cost = (budget: Budget) => usualCost(setup, budget.policy);
  const requests = (spanMs: number) => (budget: Budget) =>
    Math.floor(passesWithin(budget, spanMs) / cost(budget));
  const windowsMs = [outer, ...inner].map(({ windowMs }) => windowMs).filter(Boolean);
  const multiples = windowsMs.flatMap((ms) =>
    Array.from({ length: WINDOWS_COMPARED }, (_, index) => ms * (index + 1)),
  );
  // The outer window first: that is the figure to change.
  for (const spanMs of [
    ...(isBucket(outer) ? [0] : []),
    outer.windowMs,
    ...multiples.sort((a, b) => a - b),
  ]) {
    const tightest = least(inner, requests(spanMs));
    const [promised, passed] = [tightest, outer].map(requests(spanMs));
    if (promised <= passed) continue;
    return (
      `${withNumbers(tightest)} promises ${formatNumber(promised)} requests ` +
      `${spanMs === 0 ? 'at once' : `in ${formatDuration(spanMs)}`}, but ${withNumbers(outer)} in front of it passes ` +
      `only ${formatNumber(passed)}.`
    );
  }
  const rate = (budget: Budget) => ratePerMs(budget) / cost(budget);
  const slowest = least(inner, rate);
  if (rate(slowest) <= rate(outer) * (1 + 1e-12)) return undefined;
  return `${withNumbers(slowest)} refills faster than ${withNumbers(outer)} in front of it, so its rate can't be kept up.`;
}

function slotShortfall(outer: Budget, inner: Budget[]): string | undefined {
  const fewest = least(inner, ({ rule }) => rule.limit);
  if (fewest.rule.limit <= outer.rule.limit) return undefined;
  return `${withNumbers(fewest)} can't be reached behind ${withNumbers(outer)}.`;
}

/** A tenant's or everyone's budget is spent from many addresses, so one address need not be able to spend it all. */
const isPooled = ({ policy: { by } }: Budget) => by?.[0] === 'global' || by?.[0] === 'tenant';

function compare(setup: Setup, outer: Budget, budgets: Budget[], { findings, notes }: Remarks): void {
  const alike = budgets.filter(
    ({ policy }) => policy.holdsSlots === outer.policy.holdsSlots && !policy.adaptive,
  );
  if (outer.unlimited || !alike.some((budget) => isPooled(outer) || !isPooled(budget))) return;
  const limited = alike.filter(({ unlimited }) => !unlimited);
  const open = alike.find(({ unlimited }) => unlimited);
  if (open && !limited.some((budget) => budget.plan !== undefined)) {
    notes.add(`${label(open)} is unlimited, but ${withNumbers(outer)} still holds it.`);
  }
  if (limited.length === 0 || (open && limited.every(isPooled))) return;
  const problem = outer.policy.holdsSlots ? slotShortfall(outer, limited) : shortfall(setup, outer, limited);
  const { name, mode } = outer.policy;
  if (problem === undefined) {
    const firstWindow = Math.min(
      ...limited.map((budget) => passesWithin(budget, outer.windowMs) / usualCost(setup, budget.policy)),
    );
    if (!isBucket(outer) || outer.policy.source.capacity !== undefined || firstWindow <= outer.rule.limit)
      return;
    notes.add(
      `${label(outer)} passes the ${formatNumber(Math.floor(firstWindow))} requests promised in the first ` +
        `${formatDuration(outer.windowMs)} only because it is a bucket that starts full. As a window it would not.`,
    );
  } else if (mode === 'shadow') {
    notes.add(`Once "${name}" is enforced: ${problem}`);
  } else {
    const plan = alike.find((budget) => budget.plan !== undefined)?.plan;
    findings.push({
      kind: 'unreachable',
      policy: name,
      plan,
      message: `${problem} Raise "${name}", or promise less.`,
    });
  }
}

function findUnreachable(setup: Setup, remarks: Remarks): void {
  // A limit on failures alone, or one that follows the load, holds no steady client back.
  const outers = setup.edge.filter(
    ({ mode, count, adaptive }) => mode !== 'off' && count === 'all' && !adaptive,
  );
  for (const outer of outers) {
    for (const group of innerGroups(setup)) {
      // A shadow policy is on trial: it must not hide what the enforced ones promise.
      const enforced = group.filter(({ mode }) => mode === 'enforce');
      const promising = enforced.length > 0 ? enforced : group;
      for (const plan of plansOf([outer, ...promising])) {
        compare(
          setup,
          outer.budgetFor(plan),
          promising.map((policy) => policy.budgetFor(plan)),
          remarks,
        );
      }
    }
  }
}

function findTooCostly({ engine, routes, costOf }: Setup, { findings, notes }: Remarks): void {
  for (const policy of engine.policies()) {
    for (const budget of plansOf([policy]).map((plan) => policy.budgetFor(plan))) {
      const { capacity } = budget.rule;
      if (budget.unlimited) continue;
      if (capacity === 0) notes.add(`${label(budget)} has a limit of 0, so it refuses everything.`);
      for (const route of capacity === 0 ? [] : routes.routes) {
        const cost = costOf(route, policy);
        if (cost <= capacity) continue;
        const message =
          `${route.pattern} costs ${formatNumber(cost)}, but ${withNumbers(budget)} never holds more than ` +
          `${formatNumber(capacity)}, so it is always refused. Lower the cost, or allow more at once.`;
        if (policy.mode === 'shadow') notes.add(`Once "${policy.name}" is enforced: ${message}`);
        else findings.push({ kind: 'too-costly', policy: policy.name, plan: budget.plan, message });
      }
    }
  }
}

/** Promises that can't be kept. */
export function findProblems(setup: Setup): Remarks {
  const remarks: Remarks = { findings: [], notes: new Set(setup.warnings.map(({ message }) => message)) };
  findUnreachable(setup, remarks);
  findTooCostly(setup, remarks);
  if (setup.edge.length === 0 && setup.engine.policies().length > 1) {
    remarks.notes.add(
      'The config has no "edge" list, so no policy was checked as standing in front of another.',
    );
  }
  return remarks;
}
