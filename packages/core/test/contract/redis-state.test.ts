// What is kept in Redis, on Redis's own clock.
import { createLimiter } from '@weirgate/core';
import { redisStore } from '@weirgate/core/redis';
import { Redis } from 'ioredis';
import { burst, RATE_ALGORITHMS, useStores } from './stores';

const { url, open } = useStores();
let redis;
beforeAll(() => (redis = new Redis(url())));
afterEach(() => redis.flushall());
afterAll(() => redis.disconnect());

const clientKeys = async (prefix = 'wg') => (await redis.keys(`${prefix}:{key:*`)).sort();
const scriptCalls = async () =>
  Number(/cmdstat_evalsha:calls=(\d+)/.exec(await redis.info('commandstats'))?.[1] ?? 0);

async function withLimiter(policies, use) {
  const limiter = createLimiter({ store: redisStore(url(), { timeout: '20s' }), policies });
  try {
    await use(limiter);
  } finally {
    await limiter.close();
  }
}

test.each(RATE_ALGORITHMS)(
  '%s: keys expire when the state is fresh, and go when it is refunded',
  (algorithm) =>
    withLimiter({ p: { algorithm, limit: 5, window: '3650d' } }, async (limiter) => {
      await limiter.peek('p', 'k');
      await limiter.consume('p', 'k', { cost: 99 });
      expect(await clientKeys()).toEqual([]);
      const decision = await limiter.consume('p', 'k', { cost: 2 });
      const keys = await clientKeys();
      expect(keys).toHaveLength(algorithm === 'sliding-log' ? 2 : 1);
      for (const key of keys) {
        const shortByMs = decision.resetMs - (await redis.pttl(key));
        expect(shortByMs >= 0 && shortByMs < 20_000).toBe(true);
      }
      await decision.refund();
      expect(await clientKeys()).toEqual([]);
    }),
);

test('a charge that leaves the expiry where it was leaves the key with it', () =>
  withLimiter({ p: { algorithm: 'fixed-window', limit: 5, window: '3650d' } }, async (limiter) => {
    await limiter.consume('p', 'k');
    const { remaining, resetMs } = await limiter.consume('p', 'k');
    expect(remaining).toBe(3);
    const shortByMs = resetMs - (await redis.pttl('wg:{key:k}:p'));
    expect(shortByMs >= 0 && shortByMs < 20_000).toBe(true);
  }));

test('prefixes and notes beyond ASCII are stored as UTF-8', async () => {
  const client = new Redis(url(), { keyPrefix: 'é:', lazyConnect: true });
  const store = redisStore(client, { prefix: '限😀', timeout: '20s' });
  const limiter = createLimiter({ store, policies: { p: { limit: 5, window: '1h' } } });
  expect(await limiter.consume('p', 'k')).toMatchObject({ remaining: 4, degraded: false });
  await store.notes.put('table', 'ключ', 'значение\r\n', 60_000);
  expect(await store.notes.read('table')).toEqual(new Map([['ключ', 'значение\r\n']]));
  await limiter.close();
  expect(await clientKeys('é:限😀')).toEqual(['é:限😀:{key:k}:p']);
});

test("this process's clock plays no part", () =>
  withLimiter({ p: { limit: 1, window: '1h' } }, async (limiter) => {
    await limiter.consume('p', 'k');
    const now = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 86_400_000);
    expect(await limiter.peek('p', 'k')).toMatchObject({ allowed: false, degraded: false });
    now.mockRestore();
  }));

test('calls made together share a script call, and a flood on a refused key stays out of Redis', async () => {
  const { limiter } = open('redis', { p: { limit: 100, window: '1h' } });
  await limiter.ready();
  const before = await scriptCalls();
  expect(await burst(limiter, 'p', 'k', 320)).toBe(100);
  for (let call = 0; call < 1000; call++) expect((await limiter.consume('p', 'k')).allowed).toBe(false);
  // Ten batches, and room for the fleet's heartbeats on a slow machine.
  expect((await scriptCalls()) - before).toBeLessThan(100);
});

test('stored format 1 is read and written byte for byte', async () => {
  const record = (...numbers) =>
    Buffer.concat([Buffer.of(1), Buffer.from(Float64Array.from(numbers).buffer)]);
  const { limiter, clock, prefix } = open('redis', {
    bucket: { limit: 10, window: '10s' },
    log: { algorithm: 'sliding-log', limit: 10, window: '10s' },
  });
  const now = clock.now();
  const [BUCKET, LOG] = [118226263736117, 262976862806908];
  await redis.set(`${prefix}:{key:k}:bucket`, record(BUCKET, now + 3500, now, 3, 5000, 4, 77));
  await redis.set(`${prefix}:{user:a%007b}:bucket`, record(0, now + 9000, now + 9000, 0, 0, 0, 0));
  await redis.set(`${prefix}:{key:k}:log`, record(LOG, now + 10_000, now, 10, now - 4000, 10, 78));
  await redis.zadd(`${prefix}:{key:k}:log}5`, now - 4000, `${now - 4000}:4`, now, `${now}:6`);

  expect(await limiter.consume('bucket', 'k')).toMatchObject({ remaining: 5, resetMs: 4500 });
  expect(await redis.getBuffer(`${prefix}:{key:k}:bucket`)).toEqual(
    record(BUCKET, now + 4500, now, 4, 5000, 5, 77),
  );
  expect(await limiter.consume('bucket', { user: 'a{' })).toMatchObject({
    reason: 'blocked',
    retryAfterMs: 9000,
  });
  expect((await limiter.consume('log', 'k', { cost: 4 })).retryAfterMs).toBe(6000);
  expect((await limiter.consume('log', 'k', { cost: 5 })).retryAfterMs).toBe(10_000);
});

test('what a `by` function returns, and a long identity, reach Redis only as a digest', () =>
  withLimiter(
    { login: { limit: 1, window: '1h', by: (request) => request.email }, p: { limit: 1, window: '1h' } },
    async (limiter) => {
      await limiter.consume('login', 'secret@example.com');
      await limiter.consume('p', { user: 'secret'.repeat(1000) });
      const keys = await redis.keys('wg:{hashed:*');
      expect(keys).toEqual([
        expect.stringMatching(/^wg:\{hashed:[0-9a-f]{32}\}:/),
        expect.stringMatching(/^wg:\{hashed:[0-9a-f]{32}\}:/),
      ]);
      expect(await redis.keys('*secret*')).toEqual([]);
    },
  ));
