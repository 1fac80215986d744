import { mulDiv } from '../algorithms/arithmetic';
import {
  CALENDAR_MONTH,
  FIXED_WINDOW,
  FOREVER_MS,
  LEAKY_BUCKET,
  LEASES,
  SLIDING_LOG,
  SLIDING_WINDOW,
  TOKEN_BUCKET,
  type LockoutRule,
} from '../algorithms/model';
import type { Budget, CompiledPolicy } from './compiled';
import { DAY_MS } from './duration';
import { MAX_UNITS, type ParsedAllowance, type ParsedPolicy } from './schema';
import type { AlgorithmName } from './types';
import { ConfigError, type Path } from './validate';

const DEFAULT_LEASE_MS = 30_000;
const DEFAULT_LOCKOUT_MAX_MS = 3_600_000;
const MAX_LOG_ENTRIES = 1_000_000;

const CODES: Record<AlgorithmName, number> = {
  'token-bucket': TOKEN_BUCKET,
  'leaky-bucket': LEAKY_BUCKET,
  'sliding-window': SLIDING_WINDOW,
  'fixed-window': FIXED_WINDOW,
  'sliding-log': SLIDING_LOG,
  concurrency: LEASES,
  adaptive: LEASES,
};

function lockoutOf({ lockout }: ParsedPolicy): LockoutRule | undefined {
  if (!lockout) return undefined;
  const maxMs = lockout.max ?? Math.max(lockout.base, DEFAULT_LOCKOUT_MAX_MS);
  return { baseMs: lockout.base, maxMs, forgiveAfterMs: lockout.forgiveAfter ?? maxMs };
}

export const leaseMsOf = ({ parsed }: CompiledPolicy): number => parsed.lease ?? DEFAULT_LEASE_MS;

function windowMsOf(policy: CompiledPolicy, { window }: ParsedAllowance, path: Path): number {
  const fault = (problem: string) => new ConfigError([...path, 'window'], problem);
  if (policy.holdsSlots) {
    if (window !== undefined)
      throw fault(`'${policy.algorithm}' counts requests in flight. Remove the window.`);
    return leaseMsOf(policy);
  }
  if (window === undefined) throw fault("this option is required. Give a duration such as '1m'.");
  if (typeof window === 'number') return window;
  if (policy.algorithm !== 'fixed-window') throw fault(`'${window}' needs algorithm: 'fixed-window'.`);
  return window === 'calendar-day' ? DAY_MS : CALENDAR_MONTH;
}

function numbersOf(policy: CompiledPolicy, allowance: ParsedAllowance, path: Path) {
  const fault = (field: string, problem: string) => new ConfigError([...path, field], problem);
  const { limit } = allowance;
  if (limit === undefined) throw fault('limit', 'this option is required. Give the most that may be spent.');
  const algorithm = CODES[policy.algorithm];
  const windowMs = windowMsOf(policy, allowance, path);
  if (allowance.capacity !== undefined && algorithm !== TOKEN_BUCKET) {
    throw fault(
      'capacity',
      `only a token bucket has a capacity, and this is '${policy.algorithm}'. Remove it.`,
    );
  }
  const maxWaitMs = algorithm === LEAKY_BUCKET ? (policy.parsed.maxWait ?? windowMs) : 0;
  let capacity = allowance.capacity ?? limit;
  if (algorithm === LEAKY_BUCKET) capacity = 1 + mulDiv(maxWaitMs, limit, 0, windowMs);
  if (limit === 0) capacity = 0;
  if (capacity > MAX_UNITS + 1)
    throw fault('maxWait', `more than ${MAX_UNITS} units could queue. Shorten it.`);
  if ((capacity / limit) * windowMs > FOREVER_MS) {
    throw fault('capacity', 'the bucket would take over a century to fill. Lower it, or raise the limit.');
  }
  if (algorithm === SLIDING_LOG && Math.min(limit, windowMs) > MAX_LOG_ENTRIES) {
    throw fault('limit', `a sliding log holds at most ${MAX_LOG_ENTRIES} entries. Use 'sliding-window'.`);
  }
  return { limit, windowMs, capacity, maxWaitMs, lockout: lockoutOf(policy.parsed) };
}

/** Stands in where nothing is counted, so that the store still looks for a block. */
const UNCOUNTED = { limit: 1, windowMs: FOREVER_MS, capacity: 1, maxWaitMs: 0, lockout: undefined };

/** `allowance` is complete: a plan's or an override's numbers already laid over the policy's. */
export function createBudget(
  policy: CompiledPolicy,
  plan: string | undefined,
  allowance: ParsedAllowance | 'unlimited',
  path: Path,
): Budget {
  // A policy that is off is still checked, so that switching it on cannot fail.
  const numbers = allowance === 'unlimited' ? UNCOUNTED : numbersOf(policy, allowance, path);
  const unlimited = allowance === 'unlimited' || policy.mode === 'off';
  const { limit, windowMs, capacity, maxWaitMs, lockout } = unlimited ? UNCOUNTED : numbers;
  const algorithm = CODES[policy.algorithm];
  const shadow = policy.mode === 'shadow';
  return {
    policy,
    plan,
    overrides: undefined,
    variant: `${algorithm}${plan ?? ''}`,
    rule: { algorithm, limit, windowMs, capacity, maxWaitMs, shadow, lockout },
    windowMs: unlimited || policy.holdsSlots ? 0 : windowMs === CALENDAR_MONTH ? 30 * DAY_MS : windowMs,
    quota: allowance !== 'unlimited' && typeof allowance.window === 'string',
    // The nudge keeps a product such as 0.7 * 10 from rounding up to the next unit.
    warnAtRemaining: capacity - Math.ceil(capacity * policy.warnAt - 1e-9),
    unlimited,
    localHandle: undefined,
    sharedHandle: undefined,
  };
}
