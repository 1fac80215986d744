import { createLimiter, memoryStore } from '@weirgate/core';
import { redisStore } from '@weirgate/core/redis';
import { createTestClock } from '@weirgate/core/testing';
import { startRedis } from '../../../../test/support/redis';

export const STORES = ['memory', 'redis'];
export const RATE_ALGORITHMS = [
  'token-bucket',
  'sliding-window',
  'sliding-log',
  'fixed-window',
  'leaky-bucket',
];

/** Starts one Redis for the file. `open(kind, policies)` gives a limiter on an empty store with its own clock. */
export function useStores() {
  let server;
  let prefixes = 0;
  const opened = [];
  const closeAll = () => Promise.all(opened.splice(0).map((limiter) => limiter.close()));
  beforeAll(async () => (server = await startRedis()));
  afterEach(closeAll);
  afterAll(() => server.stop());

  function open(kind, policies, { startMs, ...options } = {}) {
    const clock = createTestClock(startMs);
    const prefix = `t${++prefixes}`;
    const connect = () => redisStore(server.url, { prefix, clock: clock.now, timeout: '20s' });
    const store = kind === 'memory' ? memoryStore({ clock: clock.now }) : connect();
    /** Another instance on the same state. */
    const join = (others = policies) => {
      const limiter = createLimiter({
        store: kind === 'memory' ? store : connect(),
        policies: others,
        ...options,
      });
      opened.push(limiter);
      return limiter;
    };
    return { limiter: join(), join, clock, prefix };
  }
  return { open, closeAll, url: () => server.url };
}

/** How many of `count` calls made at once are allowed. */
export async function burst(limiter, policy, key, count, options?) {
  const decisions = await Promise.all(
    Array.from({ length: count }, () => limiter.consume(policy, key, options)),
  );
  return decisions.filter((decision) => decision.allowed).length;
}
