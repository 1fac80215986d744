import { createBudget } from './budget';
import type { AdaptiveSettings, Budget, CompiledPolicy } from './compiled';
import {
  allowanceSchema,
  policiesSchema,
  policyNameSchema,
  policySchema,
  type ParsedAllowance,
  type ParsedPolicy,
} from './schema';
import type { AlgorithmName, Allowance, KeySource, Mode, Policies, Policy } from './types';
import { ConfigError, suggest, validate, type Path } from './validate';

/** Distinct per-customer overrides kept compiled for one policy. Past it they are compiled again. */
const MAX_CACHED_OVERRIDES = 10_000;

const RATES: AlgorithmName[] = [
  'token-bucket',
  'sliding-window',
  'sliding-log',
  'fixed-window',
  'leaky-bucket',
];

/** Options that only some algorithms have. Ignoring one would leave the user trusting a limit that isn't there. */
const ONLY_FOR: Partial<Record<keyof ParsedPolicy, AlgorithmName[]>> = {
  plans: [...RATES, 'concurrency'],
  count: RATES,
  lockout: RATES,
  maxWait: ['leaky-bucket', 'concurrency'],
  lease: ['concurrency'],
  floor: ['adaptive'],
  ceiling: ['adaptive'],
  targetLatency: ['adaptive'],
  maxEventLoopDelay: ['adaptive'],
  load: ['adaptive'],
  shared: ['adaptive'],
};

function algorithmOf({ algorithm, window, plans = {} }: ParsedPolicy): AlgorithmName {
  if (algorithm !== undefined) return algorithm === 'gcra' ? 'token-bucket' : algorithm;
  const windows = [window, ...Object.values(plans).map((plan) => plan !== 'unlimited' && plan.window)];
  return windows.some((each) => typeof each === 'string') ? 'fixed-window' : 'token-bucket';
}

function checkFit(parsed: ParsedPolicy, algorithm: AlgorithmName, path: Path): void {
  const fault = (field: string, problem: string) => new ConfigError([...path, field], problem);
  for (const [field, algorithms] of Object.entries(ONLY_FOR)) {
    if (parsed[field as keyof ParsedPolicy] === undefined || algorithms.includes(algorithm)) continue;
    throw fault(
      field,
      `'${algorithm}' has no such option. Remove it, or use '${algorithms.join("' or '")}'.`,
    );
  }
  const { plans, defaultPlan, lockout } = parsed;
  if (plans && parsed.by === undefined)
    throw fault('by', "plans need to know who is counted. Add by: 'client'.");
  if (defaultPlan !== undefined && !Object.hasOwn(plans ?? {}, defaultPlan)) {
    throw fault(
      'defaultPlan',
      `there is no plan "${defaultPlan}". ${suggest(defaultPlan, Object.keys(plans ?? {}))}`,
    );
  }
  if (plans && defaultPlan === undefined && parsed.limit === undefined) {
    throw fault('defaultPlan', `name the plan of clients who have none: ${Object.keys(plans).join(', ')}.`);
  }
  if (lockout?.max !== undefined && lockout.max < lockout.base)
    throw fault('lockout', '"max" is below "base".');
  if (parsed.isFailure && (parsed.count ?? 'all') === 'all') {
    throw fault('isFailure', "it has no effect while every request counts. Add count: 'failures'.");
  }
  if (algorithm === 'adaptive' && (parsed.by ?? 'global') !== 'global') {
    throw fault('by', "an adaptive policy protects the whole instance. Remove it, or use 'global'.");
  }
}

function adaptiveOf(parsed: ParsedPolicy, path: Path): AdaptiveSettings {
  const { limit, load, shared = false } = parsed;
  const ceiling = parsed.ceiling ?? Math.max(1000, limit ?? 0, parsed.floor ?? 0);
  const floor = parsed.floor ?? Math.min(4, ceiling, limit ?? ceiling);
  if (floor > ceiling) throw new ConfigError([...path, 'floor'], `it is above the ceiling, ${ceiling}.`);
  if (limit !== undefined && (limit < floor || limit > ceiling)) {
    throw new ConfigError([...path, 'limit'], `the starting limit must lie from ${floor} to ${ceiling}.`);
  }
  const { targetLatency: targetLatencyMs, maxEventLoopDelay: maxEventLoopDelayMs } = parsed;
  return { floor, ceiling, targetLatencyMs, maxEventLoopDelayMs, load, shared };
}

const layer = (under: ParsedAllowance, over: ParsedAllowance): ParsedAllowance => ({
  limit: over.limit ?? under.limit,
  window: over.window ?? under.window,
  capacity: over.capacity ?? under.capacity,
});

function overriding(policy: CompiledPolicy): (base: Budget, overrides: Allowance | 'unlimited') => Budget {
  const cache = new Map<string, Budget>();
  const path = ['overrides', policy.name];
  const compile = ({ plan }: Budget, overrides: Allowance | 'unlimited'): Budget => {
    if (overrides === 'unlimited') return createBudget(policy, plan, overrides, path);
    // A database gives null for a number that was never set.
    const given =
      typeof overrides === 'object' && Object.entries(overrides).filter(([, value]) => value !== null);
    const own = validate(allowanceSchema, given ? Object.fromEntries(given) : overrides, path);
    const planned = plan === undefined ? {} : policy.parsed.plans![plan];
    if (planned === 'unlimited' && own.limit === undefined) return createBudget(policy, plan, planned, path);
    return createBudget(
      policy,
      plan,
      layer(layer(policy.parsed, planned === 'unlimited' ? {} : planned), own),
      path,
    );
  };
  return (base, overrides) => {
    const key = `${base.plan ?? ''}\n${JSON.stringify(overrides)}`;
    let budget = cache.get(key);
    if (!budget) {
      if (cache.size >= MAX_CACHED_OVERRIDES) cache.clear();
      budget = Object.assign(compile(base, overrides), {
        overrides: overrides === 'unlimited' ? overrides : { ...overrides },
      });
      cache.set(key, budget);
    }
    return budget;
  };
}

type Unfrozen<Value> = { -readonly [Field in keyof Value]: Value[Field] };

/** Validates a policy. `modeOf` turns the mode that it asks for into the one in force. */
export function compilePolicy(
  name: string,
  source: Policy,
  path: Path,
  modeOf: (own: Mode) => Mode = (own) => own,
): CompiledPolicy {
  validate(policyNameSchema, name, path);
  const parsed = validate(policySchema, source, path);
  return assemble({ name, source, parsed }, modeOf(parsed.mode ?? 'enforce'), path);
}

/** The same policy in another mode. It does not read `source` again, which the app may have changed since. */
export const inMode = (policy: CompiledPolicy, mode: Mode): CompiledPolicy =>
  assemble(policy, mode, ['policies', policy.name]);

function assemble(
  { name, source, parsed }: Pick<CompiledPolicy, 'name' | 'source' | 'parsed'>,
  mode: Mode,
  path: Path,
): CompiledPolicy {
  const algorithm = algorithmOf(parsed);
  checkFit(parsed, algorithm, path);
  const adaptive = algorithm === 'adaptive' ? adaptiveOf(parsed, path) : undefined;
  const named = adaptive ? 'global' : parsed.by;
  const by =
    named &&
    [named].flat().flatMap((each): KeySource[] => (each === 'client' ? ['apiKey', 'user', 'ip'] : [each]));
  const plans = new Map<string, Budget | 'unlimited'>();
  const policy: Unfrozen<CompiledPolicy> = {
    name,
    source,
    parsed,
    algorithm,
    by,
    hashesKeys: by?.some((each) => typeof each === 'function') ?? false,
    mode,
    warnAt: parsed.warnAt ?? 0.8,
    count: parsed.count ?? 'all',
    isFailure: parsed.isFailure,
    onStoreFailure: parsed.onStoreFailure ?? 'local',
    stage: parsed.stage,
    holdsSlots: algorithm === 'concurrency' || algorithm === 'adaptive',
    queueMs: algorithm === 'concurrency' ? (parsed.maxWait ?? 0) : 0,
    adaptive,
    plans,
    defaultPlan: parsed.defaultPlan,
    defaultBudget: 'unlimited',
    budgetFor(plan, overrides) {
      const budget = plan === undefined ? fallback : (budgets.get(plan) ?? fallback);
      return overrides === undefined || overrides === null ? budget : override(budget, overrides);
    },
  };

  const budgets = new Map<string, Budget>();
  for (const [plan, own] of Object.entries(parsed.plans ?? {})) {
    const budget = createBudget(policy, plan, own === 'unlimited' ? own : layer(parsed, own), [
      ...path,
      'plans',
      plan,
    ]);
    budgets.set(plan, budget);
    plans.set(plan, budget.unlimited ? 'unlimited' : budget);
  }
  const startingSlots = adaptive && Math.min(adaptive.ceiling, Math.max(adaptive.floor, 100));
  const fallback =
    budgets.get(parsed.defaultPlan ?? '') ??
    createBudget(policy, undefined, layer({ limit: startingSlots }, parsed), path);
  if (!fallback.unlimited) policy.defaultBudget = fallback;
  const override = overriding(policy);
  return policy;
}

/** Throws if two names differ only by case, which response headers cannot tell apart. */
export function checkDistinct(name: string, others: Iterable<string>, path: Path): void {
  const lowered = name.toLowerCase();
  for (const other of others) {
    if (other.length !== name.length || other.toLowerCase() !== lowered) continue;
    throw new ConfigError(path, `there is already a policy named "${other}". Give this one another name.`);
  }
}

/** Validates a whole `policies` object. */
export function compilePolicies(
  policies: Policies,
  modeOf?: (own: Mode, name: string) => Mode,
): Map<string, CompiledPolicy> {
  validate(policiesSchema, policies, ['policies']);
  const compiled = new Map<string, CompiledPolicy>();
  for (const [name, source] of Object.entries(policies)) {
    const path = ['policies', name];
    checkDistinct(name, compiled.keys(), path);
    compiled.set(name, compilePolicy(name, source, path, modeOf && ((own) => modeOf(own, name))));
  }
  return compiled;
}
