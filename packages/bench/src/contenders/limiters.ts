// Each limiter's own call for one decision, set up as its docs advise.
import { ThrottlerStorageRedisService } from '@nest-lab/throttler-storage-redis';
import { ThrottlerStorageService } from '@nestjs/throttler';
import { createLimiter, memoryStore, type Policy } from '@weirgate/core';
import { redisStore, type RedisStoreOptions } from '@weirgate/core/redis';
import { MemoryStore, type Options, type Store } from 'express-rate-limit';
import { Cluster, Redis } from 'ioredis';
import { RedisStore, type RedisReply } from 'rate-limit-redis';
import { RateLimiterMemory, RateLimiterRedis, RateLimiterUnion } from 'rate-limiter-flexible';

/** A day, so that a peer's keys stay in the store for the whole run. */
export const WINDOW_MS = 86_400_000;

export interface LimiterSettings {
  library: 'weirgate' | 'flexible' | 'express-rate-limit' | 'throttler';
  limit: number;
  /** Limits in one decision. */
  limits?: number;
  /** Without one, in memory. */
  redisPort?: number;
  cluster?: boolean;
  autoPipelining?: boolean;
  inMemoryBlock?: boolean;
  /** Weirgate only. */
  policy?: Policy;
  plan?: string;
  /** Counts by a function, whose results are hashed. */
  hashed?: boolean;
  /** Starts the first key's sliding log with this many entries. */
  logEntries?: number;
}

export interface Decider {
  /** The library's own promise, with nothing wrapped round it. It may reject to refuse. */
  decide: (key: string) => Promise<unknown>;
  /** Whether what it resolved to lets the request through. */
  allows: (result: never) => boolean;
  /** Gives back what an allowed decision holds. */
  release?: (result: never) => Promise<void>;
}

export function connect({
  redisPort: port,
  cluster,
  autoPipelining = false,
}: Partial<LimiterSettings>): Redis | Cluster {
  const options = { enableAutoPipelining: autoPipelining };
  return cluster
    ? new Cluster([{ host: '127.0.0.1', port }], options)
    : new Redis(port!, '127.0.0.1', options);
}

export function weirgateStore(settings: Partial<LimiterSettings>, options: RedisStoreOptions) {
  if (settings.redisPort === undefined) return memoryStore({ clock: options.clock });
  return redisStore(
    settings.cluster ? connect(settings) : `redis://127.0.0.1:${settings.redisPort}`,
    options,
  );
}

export function expressRateLimitStore(client: Redis | Cluster | undefined, name: string): Store {
  if (!client) return new MemoryStore();
  const sendCommand = (command: string, ...args: string[]) =>
    client.call(command, ...args) as Promise<RedisReply>;
  return new RedisStore({ sendCommand, prefix: name });
}

async function weirgate(settings: LimiterSettings, names: string[]): Promise<Decider> {
  const policy: Policy = settings.policy ?? {
    limit: settings.limit,
    window: `${WINDOW_MS}ms`,
    by: settings.hashed ? String : 'ip',
  };
  // A long log takes as many milliseconds as it has entries, so it is filled on a clock that starts in the past.
  let behindMs = settings.logEntries ?? 0;
  const limiter = createLimiter({
    store: weirgateStore(settings, behindMs > 0 ? { clock: () => Date.now() - behindMs } : {}),
    policies: Object.fromEntries(names.map((name) => [name, policy])),
  });
  await limiter.ready();
  for (; behindMs > 0; behindMs--) await limiter.consume(names[0], 'user-0');
  const options = settings.plan === undefined ? undefined : { plan: settings.plan };
  const [only] = names;
  return {
    decide:
      names.length === 1
        ? (key) => limiter.consume(only, key, options)
        : (key) => limiter.consumeAll(names.map((name) => ({ policy: name, key }))),
    allows(decision: { allowed: boolean; degraded: boolean }) {
      if (decision.degraded) throw new Error('A decision was degraded, so this run does not count.');
      return decision.allowed;
    },
    release:
      policy.algorithm === 'concurrency'
        ? (decision: { release(): Promise<void> }) => decision.release()
        : undefined,
  };
}

export async function openLimiter(settings: LimiterSettings): Promise<Decider> {
  const { library, limit, limits = 1 } = settings;
  const names = Array.from({ length: limits }, (_, index) => `l${index}.${process.pid}`);
  if (library === 'weirgate') return weirgate(settings, names);
  const client = settings.redisPort === undefined ? undefined : connect(settings);
  if (library === 'flexible') {
    const each = names.map((keyPrefix) => {
      const options = { keyPrefix, points: limit, duration: WINDOW_MS / 1000 };
      const block = settings.inMemoryBlock ? { inMemoryBlockOnConsumed: limit } : {};
      return client
        ? new RateLimiterRedis({ ...options, ...block, storeClient: client })
        : new RateLimiterMemory(options);
    });
    const limiter = limits === 1 ? each[0] : new RateLimiterUnion(...each);
    return { decide: (key) => limiter.consume(key), allows: () => true };
  }
  // These two only count; their middleware compares, one limit after another.
  const counters = await Promise.all(
    names.map(async (name): Promise<(key: string) => Promise<{ totalHits: number }>> => {
      if (library === 'throttler') {
        const storage = client
          ? new ThrottlerStorageRedisService(client as Redis)
          : new ThrottlerStorageService();
        return (key) => storage.increment(key, WINDOW_MS, limit, WINDOW_MS, name);
      }
      const store = expressRateLimitStore(client, name);
      await store.init!({ windowMs: WINDOW_MS } as Options);
      return (key) => store.increment(key) as Promise<{ totalHits: number }>;
    }),
  );
  const inTurn = async (key: string) => {
    for (const count of counters.slice(1)) await count(key);
    return counters[0](key);
  };
  return {
    decide: limits === 1 ? counters[0] : inTurn,
    allows: ({ totalHits }: { totalHits: number }) => totalHits <= limit,
  };
}
