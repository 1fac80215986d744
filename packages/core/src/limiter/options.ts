import * as v from 'valibot';
import { modeSchema } from '../policy/schema';
import { expected, wholeNumber } from '../policy/validate';
import type { Store } from '../stores/types';
import type { Logger } from '../support/log';

const has = (value: unknown, ...methods: string[]) =>
  methods.every((method) => typeof (value as Record<string, unknown> | null)?.[method] === 'function');

/** The options of `createLimiter` but for `policies`, which the adapters take too. */
export const limiterEntries = {
  store: v.optional(
    v.custom<Store>(
      (store) => has(store, 'apply', 'sweep') || has(store, 'send', 'objection'),
      expected('memoryStore(), redisStore(urlOrClient) or flexibleStore(create)'),
    ),
  ),
  mode: v.optional(modeSchema),
  instances: v.optional(wholeNumber(1, 1000)),
  ipv6Prefix: v.optional(wholeNumber(16, 128)),
  logger: v.optional(
    v.custom<Logger>(
      (logger) => has(logger, 'info', 'warn', 'error'),
      expected('a logger with info, warn and error'),
    ),
  ),
};
