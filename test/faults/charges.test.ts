// Whatever the network does to a call, Redis charges it once at most, and never after it was given up.
import { Redis } from 'ioredis';
import {
  API,
  burst,
  connected,
  freeze,
  keep,
  PATIENT,
  proxiedRedis,
  stall,
  TIMEOUT_MS,
  until,
} from './harness';

const evalsRun = async (admin) =>
  Number(/cmdstat_evalsha:calls=(\d+)/.exec(await admin.info('commandstats'))[1]);

describe.each([
  ['a URL', (url) => url],
  [
    'a client that queues and resends',
    (url) => keep(new Redis(url, { retryStrategy: () => 1, maxRetriesPerRequest: null })),
  ],
])('on %s', (_, target) => {
  test('a lost reply leaves one charge', async () => {
    const { proxy } = await proxiedRedis();
    const limiter = await connected(target(proxy.url), API, PATIENT);
    proxy.loseReplyTo('victim');
    expect(await limiter.consume('api', 'victim')).toMatchObject({ allowed: true, degraded: true });
    proxy.heal();
    await limiter.up();
    expect(proxy.timesSent('victim')).toBe(1);
    expect(await limiter.left('victim')).toBe(99);
  });

  test('calls lost with their connection are not sent again', async () => {
    const { proxy } = await proxiedRedis();
    const limiter = await connected(target(proxy.url), API, PATIENT);
    proxy.drop('requests');
    const calls = burst(limiter, 20, 'victim');
    await until(() => proxy.timesSent('victim') > 0);
    proxy.cut();
    proxy.heal();
    expect(await calls).toEqual({ allowed: 20, degraded: 20 });
    await limiter.up();
    expect(await limiter.left('victim')).toBe(100);
  });
});

test('a batch that the network delivers late charges nothing', async () => {
  const { redis, proxy } = await proxiedRedis();
  const limiter = await connected(proxy.url);
  proxy.hold('requests');
  expect(await burst(limiter, 50)).toEqual({ allowed: 50, degraded: 50 });
  await limiter.close();
  const before = await evalsRun(redis.admin);
  proxy.heal();
  await until(async () => (await evalsRun(redis.admin)) >= before + 2);
  expect(await redis.admin.keys('wg:{key:*')).toEqual([]);
});

test('a batch that waited in a frozen Redis charges nothing', async () => {
  const { redis } = await proxiedRedis();
  const limiter = await connected(redis.url);
  const thaw = freeze(redis);
  expect(await burst(limiter, 50)).toEqual({ allowed: 50, degraded: 50 });
  thaw();
  await limiter.up();
  expect(await limiter.left('k')).toBe(100);
});

test.each(['same', 'second'])('a batch repeated on the %s connection charges once', async (where) => {
  const { redis, proxy } = await proxiedRedis();
  const [limiter, witness] = [
    await connected(proxy.url, API, PATIENT),
    await connected(redis.url, API, PATIENT),
  ];
  proxy.duplicate('victim', where);
  expect(await burst(limiter, 5, 'victim')).toMatchObject({ allowed: 5 });
  // Two copies of the batch tried to set its marker, so both have run.
  await until(async () => (await redis.admin.info('commandstats')).match(/cmdstat_set:calls=(\d+)/)[1] >= 5);
  expect(await witness.left('victim')).toBe(95);
  await until(async () => (await limiter.peek('api', 'other')).degraded === false);
  expect(await limiter.left('other')).toBe(100);
});

describe('our own event loop is not the store', () => {
  test('a stall of twice the timeout degrades nothing, before or after the call is written', async () => {
    const { redis } = await proxiedRedis();
    const limiter = await connected(redis.url);
    const unwritten = burst(limiter, 5);
    stall(2 * TIMEOUT_MS);
    const written = burst(limiter, 5);
    setImmediate(() => stall(2 * TIMEOUT_MS));
    expect([await unwritten, await written]).toEqual(Array(2).fill({ allowed: 5, degraded: 0 }));
    expect(await limiter.left('k')).toBe(90);
  });
});
