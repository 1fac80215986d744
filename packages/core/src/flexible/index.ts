import { randomBytes } from 'node:crypto';
import { BLOCK } from '../algorithms/operations';
import type { CompiledPolicy } from '../policy/compiled';
import { DAY_MS } from '../policy/duration';
import type { Duration } from '../policy/types';
import { callback, ConfigError, options, validate } from '../policy/validate';
import { Health } from '../stores/breaker';
import { memoryNotes } from '../stores/memory/notes';
import { sharedStoreEntries } from '../stores/names';
import type { SharedStore } from '../stores/types';
import { WeirgateError } from '../support/errors';
import { BackEnd } from './back-end';
import { applyToCounter, type FlexibleLimiter } from './counters';

export interface FlexibleStoreOptions {
  /** The back end's `keyPrefix`, which in SQL also names the table. Default `'wg'`. */
  prefix?: string;
  /** How long the back end may stay silent before a call is given up. Default `'100ms'`. */
  timeout?: Duration;
}

/** Spread `options` into the limiter's own. Pass `ready` to a constructor that creates a table. */
export type CreateFlexibleLimiter = (
  options: { keyPrefix: string; points: number; duration: number },
  ready: (error?: Error) => void,
) => FlexibleLimiter;

/** SQL back ends count in 32 bits, and refused charges are added before they are taken off. */
const MAX_LIMIT = 1_000_000_000;
/** Longer overflows a timer in the memory and cluster back ends, and Memcached reads 30 days as a date. */
const MAX_SHORT_LIVED_MS = 24 * DAY_MS;
const HEADCOUNT_PERIOD_MS = 1000;

function objectionTo(policy: CompiledPolicy, backEnd: string): string | undefined {
  const instead = 'or use redisStore().';
  if (policy.algorithm !== 'fixed-window') {
    return `flexibleStore() cannot run '${policy.algorithm}'. Set algorithm: 'fixed-window', ${instead}`;
  }
  if (policy.parsed.lockout) return `flexibleStore() cannot run a lockout. Remove it, ${instead}`;
  for (const plan of [undefined, ...policy.plans.keys()]) {
    const { rule, windowMs } = policy.budgetFor(plan);
    if (rule.limit > MAX_LIMIT)
      return `flexibleStore() counts to ${MAX_LIMIT} at most. Lower the limit, ${instead}`;
    if (windowMs > MAX_SHORT_LIVED_MS && /Memory|Cluster|Memcache/.test(backEnd)) {
      return `${backEnd} cannot keep a count for over 24 days. Shorten the window, ${instead}`;
    }
  }
  return undefined;
}

/** Runs fixed-window policies on any back end of rate-limiter-flexible. */
export function flexibleStore(create: CreateFlexibleLimiter, given: FlexibleStoreOptions = {}): SharedStore {
  validate(callback(), create, ['flexibleStore']);
  const { prefix, timeout } = validate(options(sharedStoreEntries), given, ['flexibleStore']);
  // A limiter that failed to create its table never tries again, so the next call makes another.
  let tableError: Error | undefined;
  const build = () =>
    create({ keyPrefix: prefix, points: MAX_LIMIT, duration: 60 }, (error) => void (tableError = error));
  let limiter = build();
  if (typeof limiter?.penalty !== 'function') {
    throw new ConfigError(['flexibleStore'], 'the function must return a rate-limiter-flexible limiter.');
  }
  const counters = () => {
    const error = tableError;
    if (!error) return limiter;
    tableError = undefined;
    limiter = build();
    throw error;
  };
  const health = new Health();
  let backEnd: BackEnd | undefined;
  const call: BackEnd['call'] = (work, done) =>
    backEnd ? backEnd.call(work, done) : done(new Error('the limiter is closed'));
  let countedPeriod = 0;

  return {
    shared: true,
    notes: memoryNotes(() => Date.now()),
    instanceId: randomBytes(9).toString('base64url'),
    nowMs: () => performance.now(),
    objection: (policy) => objectionTo(policy, limiter.constructor.name),
    groupOf: (claim) => claim,
    send(operation, [claim], done) {
      const sentAtMs = performance.now();
      if (operation >= BLOCK) {
        return done(
          new WeirgateError(
            'WEIRGATE_BAD_ARGUMENT',
            'flexibleStore() keeps no blocks. Use "deny" or redisStore().',
          ),
          sentAtMs,
        );
      }
      call(
        (counters, givenUp) => applyToCounter(counters, operation, claim, Date.now(), givenUp),
        (error) => done(error, sentAtMs),
      );
    },
    // Each instance adds one to a counter for each second. The last second's is complete; a new fleet has none yet.
    countInstances: () =>
      new Promise((resolve, reject) => {
        const period = Math.floor(Date.now() / HEADCOUNT_PERIOD_MS);
        const mine = period === countedPeriod ? 0 : 1;
        countedPeriod = period;
        let count = 1;
        call(
          async (counters) => {
            const current = await counters.penalty(`fleet:${period}`, mine, { customDuration: 5 });
            const last = await counters.get(`fleet:${period - 1}`);
            count = Math.max(1, current.consumedPoints, last?.consumedPoints ?? 0);
          },
          (error) => (error ? reject(error) : resolve(count)),
        );
      }),
    watch: (watcher) =>
      health.watch(
        watcher,
        () => (backEnd = new BackEnd(counters, timeout, health)),
        () => (backEnd = undefined),
      ),
  };
}
