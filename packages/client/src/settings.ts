import { ConfigError, type Logger, type Store } from '@weirgate/core';
import { callback, duration, expected, flag, numeric, options, wholeNumber } from '@weirgate/core/internal';
import * as v from 'valibot';
import type { PacerOptions } from './types';

export const MAX_LIMIT = 1e9;

const OFF = v.literal(false);

const retrySchema = options({
  retries: v.optional(wholeNumber(0, 1000), 3),
  base: v.optional(duration(), '500ms'),
  max: v.optional(duration(), '30s'),
  budget: v.optional(
    numeric('a number from 0 to 1000, such as 0.2', (share) => share >= 0 && share <= 1000),
    0.2,
  ),
  reserve: v.optional(wholeNumber(1, 1e9)),
});

const breakerSchema = options({
  threshold: v.optional(wholeNumber(1, 100_000), 10),
  within: v.optional(duration(), '1m'),
  openFor: v.optional(duration(), '5s'),
  shared: v.optional(flag, false),
});

export const pacerEntries = {
  name: v.pipe(
    v.string(expected("the provider's name")),
    v.regex(/^[\x20-\x7e]{1,128}$/, expected('a name of 1 to 128 printable ASCII characters')),
  ),
  limit: v.optional(wholeNumber(1, MAX_LIMIT)),
  window: v.optional(duration()),
  capacity: v.optional(wholeNumber(1, MAX_LIMIT)),
  concurrency: v.optional(wholeNumber(1, 1_000_000), 64),
  maxQueue: v.optional(wholeNumber(1, 10_000_000), 100_000),
  maxWait: v.optional(duration(0), '2m'),
  followHeaders: v.optional(flag, true),
  retry: v.optional(
    v.pipe(
      v.unknown(),
      v.transform((given) => (given === false ? { retries: 0 } : given)),
      retrySchema,
    ),
    {},
  ),
  breaker: v.optional(v.union([OFF, breakerSchema], expected('an object or false')), {}),
  answerOf: v.optional(callback<NonNullable<PacerOptions['answerOf']>>()),
  // The engine checks these three.
  store: v.optional(v.custom<Store>(() => true)),
  instances: v.optional(v.custom<number | string>(() => true)),
  logger: v.optional(v.custom<Logger>(() => true)),
};

/** What other clients call our options. */
export const RENAMED = {
  maxConcurrent: 'Use "concurrency".',
  minTime: 'Use "limit" and "window": calls are evenly spaced by default.',
  reservoir: 'Use "limit" and "window".',
  interval: `Use "window", with a unit, as in '1s'.`,
  intervalCap: 'Use "limit".',
  highWater: 'Use "maxQueue".',
  burst: 'Use "capacity".',
  algorithm: 'Calls are evenly spaced by default. Give "capacity" for a token bucket.',
  retries: 'Use retry: { retries }.',
  maxRetryAfter: 'Use "maxWait".',
};

export const pacerSchema = options(pacerEntries, RENAMED);

/** Validated options, with defaults filled in and durations in milliseconds. */
export type Settings = v.InferOutput<typeof pacerSchema>;
export type BreakerSettings = v.InferOutput<typeof breakerSchema>;

/** Throws if options that are each valid don't fit together. */
export function checkFit({ limit, window, capacity, followHeaders }: Settings): void {
  if (limit !== undefined && window === undefined) {
    throw new ConfigError(['window'], `"limit" needs a window. Give a duration such as '1s'.`);
  }
  if (limit === undefined && (window !== undefined || capacity !== undefined)) {
    throw new ConfigError(['limit'], 'it is required with "window" or "capacity".');
  }
  if (limit === undefined && !followHeaders) {
    throw new ConfigError(['limit'], 'with followHeaders: false there is nothing else to pace by.');
  }
}
