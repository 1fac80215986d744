import type { Policy } from '@weirgate/core';
import type { CompiledPolicy } from '@weirgate/core/internal';
import type { NestGate, NestStage } from '../options.js';
import { defineBudgets } from './budgets.js';
import { metadata, type Handler } from './handlers.js';
import type { Route } from './routes.js';
import { defaultsOf, isByName, levelsOf, select, type Catalogue, type Costs } from './selection.js';

export interface Settings {
  readonly edge: readonly string[];
  readonly defaults: readonly string[];
  /** Whether there is a `deny` list. */
  readonly denies: boolean;
  /** Whether the app has guards of its own for this handler. */
  isGuarded(handler: Handler): boolean;
}

/** All that a call to one handler has to do, worked out at start-up. */
export interface Plan {
  readonly handler: Handler;
  readonly route: Route | undefined;
  readonly before: NestStage | undefined;
  readonly after: NestStage | undefined;
  /** Set when the handler skips some of the edge's policies, or gives them a priority: what it has in the edge's place. */
  readonly ownEdge: { readonly stage: NestStage | undefined } | undefined;
  readonly needsOutcome: boolean;
  /** The longest that a slot outlives a caller who has left. */
  readonly leaseMs: number;
  readonly policies: readonly CompiledPolicy[];
}

/** Whether the policy has to know when and how the handler ended. */
export const followsOutcome = ({ algorithm, count = 'all' }: Policy): boolean =>
  count !== 'all' || algorithm === 'concurrency' || algorithm === 'adaptive';

export function runsBeforeGuards({ stage, by = ['ip'], plans }: CompiledPolicy): boolean {
  return stage ? stage === 'before-guards' : plans.size === 0 && by.every((source) => source === 'ip');
}

/** A guard may be what checks the password, so failures by a key function, such as the account, count on both sides. */
export function spansGuards({ stage, count, hashesKeys, by = [], plans }: CompiledPolicy): boolean {
  const needsNoUser =
    plans.size === 0 && by.every((source) => source === 'ip' || typeof source === 'function');
  return stage === undefined && count === 'failures' && hashesKeys && needsNoUser;
}

/** Known before routes are, which is when Nest reads a microservice handler's interceptors. */
export function needsOutcome(handler: Handler, gate: NestGate, settings: Settings): boolean {
  const levels = levelsOf(handler);
  const meetsEdge = handler.kind === 'route' && !levels.some(({ skipsAll }) => skipsAll);
  const shared = [...defaultsOf(handler, settings.defaults), ...(meetsEdge ? settings.edge : [])];
  return [
    ...shared.map((name) => gate.policy(name, 'defaults').source),
    ...levels.flatMap(({ limits, place }) =>
      limits.flatMap(
        ({ inline, names }) => inline?.policy ?? names.map((name) => gate.policy(name, place).source),
      ),
    ),
  ].some(followsOutcome);
}

const leaseMsOf = ({ holdsSlots, defaultBudget, plans }: CompiledPolicy) =>
  Math.max(
    0,
    ...[defaultBudget, ...plans.values()].map((budget) =>
      holdsSlots && budget !== 'unlimited' ? budget.rule.windowMs : 0,
    ),
  );

const only = (costs: Costs, names: readonly string[]): Costs =>
  Object.fromEntries(Object.entries(costs).filter(([name]) => names.includes(name)));

function planFor(
  handler: Handler,
  route: Route | undefined,
  gate: NestGate,
  settings: Settings,
  catalogue: Catalogue,
): Plan {
  const { place } = handler.methodLevel;
  const selection = select(handler, catalogue);
  const { priority } = selection;
  const policies = selection.names.map((name) => gate.policy(name, place));

  // Outside HTTP nothing tells us that a guard refused the call, so what would have to be given back is taken last.
  const isEarly = (policy: CompiledPolicy) =>
    runsBeforeGuards(policy) && (route !== undefined || (!policy.holdsSlots && policy.count !== 'successes'));
  const namesOf = (members: CompiledPolicy[]) => members.map(({ name }) => name);
  const early = namesOf(policies.filter(isEarly));
  const late = selection.names.filter((name) => !early.includes(name));
  const spanning = settings.isGuarded(handler)
    ? namesOf(policies.filter(spansGuards)).filter((name) => !settings.edge.includes(name))
    : [];
  // A cost function may need the user too, so the last stage makes up what it comes to.
  const earlyCosts = only(selection.costs, [
    ...early,
    ...spanning.filter((name) => typeof selection.costs[name] !== 'function'),
  ]);

  const levels = levelsOf(handler);
  const edge = settings.edge.filter(
    (name) => !levels.some(({ skipsAll, skipped }) => skipsAll || skipped.includes(name)),
  );
  const shedsAtEdge = priority !== undefined && edge.some((name) => gate.policy(name, 'edge').adaptive);
  const hasOwnEdge = route !== undefined && (edge.length < settings.edge.length || shedsAtEdge);
  const onRoute = metadata('path', handler.method) === '/' ? levels : [handler.methodLevel];
  const isLimited = onRoute.some(({ limits }) =>
    limits.some(({ names, inline }) => names.length > 0 || inline),
  );
  const placement = {
    place,
    route: route?.paths[0] ?? handler.label,
    placedOn: isLimited ? route?.paths[0] : undefined,
    perCall: !route,
  };
  // A denied user is known only after the guards, whichever stage the policies are in.
  const checksDenied =
    settings.denies && handler.kind !== 'field' && !levels.some(({ skipsAll }) => skipsAll);

  return {
    handler,
    route,
    before:
      early.length + spanning.length > 0
        ? gate.stage(
            [...early, ...spanning],
            { cost: earlyCosts, priority },
            { ...placement, provisional: spanning },
          )
        : undefined,
    after:
      late.length > 0 || checksDenied
        ? gate.stage(
            late,
            { cost: only(selection.costs, late), priority },
            { ...placement, confirms: spanning },
          )
        : undefined,
    ownEdge: hasOwnEdge
      ? { stage: edge.length > 0 ? gate.stage(edge, { priority }, { place }) : undefined }
      : undefined,
    needsOutcome: needsOutcome(handler, gate, settings),
    leaseMs: Math.max(0, ...policies.map(leaseMsOf)),
    policies,
  };
}

/** Throws for any name, cost or option that is wrong in a decorator. */
export function compilePlans(
  handlers: readonly Handler[],
  routeOf: (handler: Handler) => Route,
  gate: NestGate,
  settings: Settings,
): { plans: Plan[]; edge: NestStage | undefined } {
  const labelled = handlers.map((handler) => ({
    handler,
    route: handler.kind === 'route' ? routeOf(handler) : undefined,
  }));
  const catalogue: Catalogue = {
    defaults: settings.defaults,
    namesOf: defineBudgets(labelled, gate),
    holdsSlots: (name) => gate.policy(name, 'cost').holdsSlots,
  };
  for (const { skipped, limits, place } of new Set(
    handlers.flatMap(({ classLevel, methodLevel }) => [classLevel, methodLevel]),
  )) {
    for (const name of skipped) gate.policy(name, place.replace('@', '@Skip'));
    for (const { names, cost } of limits) {
      for (const name of [...names, ...(isByName(cost) ? Object.keys(cost) : [])]) gate.policy(name, place);
    }
  }
  return {
    plans: labelled.map(({ handler, route }) => planFor(handler, route, gate, settings, catalogue)),
    edge: settings.edge.length > 0 ? gate.stage(settings.edge, {}, { place: 'edge' }) : undefined,
  };
}
