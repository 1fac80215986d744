import * as v from 'valibot';
import { duration } from './duration';
import type { AnyRequest, Policy } from './types';
import { callback, expected, flag, numeric, oneOf, options, wholeNumber } from './validate';

/** The largest limit, capacity or cost. With it, every sum stays exact. */
export const MAX_UNITS = 1e12;

/** A reset names them all in one call to the store. */
const MAX_PLANS = 200;

const units = wholeNumber(0, MAX_UNITS);
const slots = wholeNumber(1, 1_000_000);

const allowanceEntries = {
  limit: v.optional(units),
  window: v.optional(duration(1, ['calendar-day', 'calendar-month'])),
  capacity: v.optional(wholeNumber(1, MAX_UNITS)),
};

/** What other limiters call our options. */
export const RENAMED = {
  max: 'Use "limit".',
  points: 'Use "limit".',
  windowMs: `Use "window", with a unit, as in '1m'.`,
  ttl: `Use "window", with a unit, as in '1m'.`,
  duration: `Use "window", with a unit, as in '1m'.`,
  burst: 'Use "capacity".',
  keyGenerator: 'Use "by".',
  getTracker: 'Use "by".',
  blockDuration: 'Use "lockout".',
  skipSuccessfulRequests: `Use count: 'failures'.`,
  skipFailedRequests: `Use count: 'successes'.`,
};

export const allowanceSchema = options(allowanceEntries, RENAMED);
export type ParsedAllowance = v.InferOutput<typeof allowanceSchema>;

export const modeSchema = oneOf(['enforce', 'shadow', 'off']);

const SOURCES = ['ip', 'user', 'apiKey', 'tenant', 'global', 'client'] as const;
const source = v.union(
  [v.picklist(SOURCES), callback<(request: AnyRequest) => unknown>()],
  expected(`one of '${SOURCES.join("', '")}', or a function`),
);

/** Names go into response headers, which carry only ASCII. */
export const policyNameSchema = v.pipe(
  v.string(expected('a name')),
  v.regex(/^[\x20-\x7e]{1,256}$/, expected('a name of 1 to 256 printable ASCII characters')),
);

/** Each field by itself. `compilePolicy` checks how they fit together. */
export const policySchema = options(
  {
    algorithm: v.optional(
      oneOf([
        'token-bucket',
        'gcra',
        'sliding-window',
        'sliding-log',
        'fixed-window',
        'leaky-bucket',
        'concurrency',
        'adaptive',
      ]),
    ),
    ...allowanceEntries,
    by: v.optional(
      v.union(
        [source, v.pipe(v.array(source), v.minLength(1, 'the list is empty. Name at least one source.'))],
        expected(`one of '${SOURCES.join("', '")}', a function, or a list of these`),
      ),
    ),
    plans: v.optional(
      v.pipe(
        v.record(
          v.pipe(v.string(), v.regex(/^\P{C}{1,64}$/u, expected('a name of 1 to 64 characters'))),
          v.union(
            [v.literal('unlimited'), allowanceSchema],
            expected("{ limit, window, capacity } or 'unlimited'"),
          ),
          expected('an object of plans by name'),
        ),
        v.maxEntries(MAX_PLANS, `there are over ${MAX_PLANS}. Use overrides for single customers.`),
      ),
    ),
    defaultPlan: v.optional(v.string(expected("a plan's name"))),
    mode: v.optional(modeSchema),
    warnAt: v.optional(
      numeric('a share above 0 and up to 1, such as 0.8', (share) => share > 0 && share <= 1),
    ),
    count: v.optional(oneOf(['all', 'failures', 'successes'])),
    isFailure: v.optional(callback<NonNullable<Policy['isFailure']>>()),
    lockout: v.optional(
      options({ base: duration(), max: v.optional(duration()), forgiveAfter: v.optional(duration()) }),
    ),
    maxWait: v.optional(duration(0)),
    lease: v.optional(duration(100)),
    onStoreFailure: v.optional(oneOf(['local', 'open', 'closed'])),
    stage: v.optional(oneOf(['before-guards', 'after-guards'])),
    floor: v.optional(slots),
    ceiling: v.optional(slots),
    targetLatency: v.optional(duration()),
    maxEventLoopDelay: v.optional(duration()),
    load: v.optional(callback<() => number>()),
    shared: v.optional(flag),
  },
  RENAMED,
);
export type ParsedPolicy = v.InferOutput<typeof policySchema>;

export const policiesSchema = v.pipe(
  v.unknown(),
  v.check((value) => !Array.isArray(value), expected('an object of policies by name')),
  v.record(policyNameSchema, policySchema, expected('an object of policies by name')),
);
