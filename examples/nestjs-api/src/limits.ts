import { join } from 'node:path';
import { loadConfig } from 'weirgate/config';
import type { RateLimitModuleOptions } from 'weirgate/nestjs';
import { redisStore } from 'weirgate/redis';
import { accountName, findApiKey, type Credentials } from './accounts';

export const limitsFile = () => process.env.LIMITS_FILE ?? join(__dirname, '../limits.yaml');

/** There is no `identify`: the default reads the `id` and `plan` that a guard leaves on `request.user`. */
export function limitOptions(): RateLimitModuleOptions {
  const { REDIS_URL, TRUST_PROXY } = process.env;
  const { policies, ...config } = loadConfig(limitsFile());
  return {
    ...config,
    store: REDIS_URL ? redisStore(REDIS_URL) : undefined,
    trustProxy: TRUST_PROXY || config.trustProxy,
    apiKey: { header: 'x-api-key', verify: findApiKey },
    policies: {
      ...policies,
      'login-account': {
        ...policies['login-account'],
        by: (request: { body?: Credentials }) => accountName(request.body?.email),
      },
    },
  };
}
