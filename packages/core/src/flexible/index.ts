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
import { headcount } from './headcount';

export interface FlexibleStoreOptions {
  /** The back end's `keyPrefix`, which in SQL also names the table. Default `'wg'`. */
  prefix?: string;
  /** How long the back end may stay silent before a call is given up. Default `'100ms'`. */
  timeout?: Duration;
}

/** Spread `options` into the limiter's own. */
export type CreateFlexibleLimiter = (options: {
  keyPrefix: string;
  points: number;
  duration: number;
  tableCreated: boolean;
}) => FlexibleLimiter;

/** SQL back ends count in 32 bits, and refused charges are added before they are taken off. */
const MAX_LIMIT = 1_000_000_000;
/** Longer overflows a timer in the memory and cluster back ends, and Memcached reads 30 days as a date. */
const MAX_SHORT_LIVED_MS = 24 * DAY_MS;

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
  const counters = create({ keyPrefix: prefix, points: MAX_LIMIT, duration: 60, tableCreated: true });
  if (typeof counters?.penalty !== 'function') {
    throw new ConfigError(['flexibleStore'], 'the function must return a rate-limiter-flexible limiter.');
  }
  const health = new Health();
  let backEnd: BackEnd | undefined;
  const call: BackEnd['call'] = (work, done) =>
    backEnd ? backEnd.call(work, done) : done(new Error('the limiter is closed'));

  return {
    shared: true,
    notes: memoryNotes(() => Date.now()),
    instanceId: randomBytes(9).toString('base64url'),
    nowMs: () => performance.now(),
    objection: (policy) => objectionTo(policy, counters.constructor.name),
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
        (givenUp) => applyToCounter(counters, operation, claim, Date.now(), givenUp),
        (error) => done(error, sentAtMs),
      );
    },
    enlist: () => headcount(counters, call),
    watch: (watcher) =>
      health.watch(
        watcher,
        () => (backEnd = new BackEnd(counters, timeout, health)),
        () => (backEnd = undefined),
      ),
  };
}
