import { join } from 'node:path';
import type { Request } from 'express';
import { loadConfig, watchConfig } from 'weirgate/config';
import { createRateLimit } from 'weirgate/express';
import { redisStore } from 'weirgate/redis';
import { accountName, findApiKey, findUser, type Credentials } from './accounts';

export function createLimits() {
  const { REDIS_URL, TRUST_PROXY, LIMITS_FILE = join(__dirname, '../limits.yaml') } = process.env;
  const { policies, ...config } = loadConfig(LIMITS_FILE);

  const limit = createRateLimit({
    ...config,
    store: REDIS_URL ? redisStore(REDIS_URL) : undefined,
    trustProxy: TRUST_PROXY || config.trustProxy,
    apiKey: { header: 'x-api-key', verify: findApiKey },
    identify: (request) => {
      const user = findUser(request.headers.authorization);
      return { user: user?.id, plan: user?.plan };
    },
    policies: {
      ...policies,
      'login-account': {
        ...policies['login-account'],
        by: (request: Request) => accountName((request.body as Credentials | undefined)?.email),
      },
    },
  });
  watchConfig(LIMITS_FILE, limit.limiter);
  return limit;
}
