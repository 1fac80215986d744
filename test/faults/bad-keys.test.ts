// One bad key fails nobody's call, its own included.
import fc from 'fast-check';
import { startNode } from '../support/redis-groups';
import { burst, connected, forTest, keysWithoutExpiry, lasting, PATIENT, until } from './harness';

const policies = {
  ...Object.fromEntries(
    ['token-bucket', 'sliding-window', 'sliding-log', 'fixed-window'].map((algorithm) => [
      algorithm,
      lasting(3, { algorithm, lockout: { base: '1m' } }),
    ]),
  ),
  'leaky-bucket': { algorithm: 'leaky-bucket', limit: 1, window: '1d', maxWait: '2d' },
  concurrency: { algorithm: 'concurrency', limit: 3, lease: '1h' },
};
const names = Object.keys(policies);

async function setUp() {
  const { url, admin } = await forTest(startNode());
  return { admin, limiter: await connected(url, policies, PATIENT) };
}
const spendAll = (limiter, key, count) =>
  Promise.all(names.map((policy) => burst(limiter, count, key, policy)));

test.each([
  ['a list', (admin, key) => admin.rpush(key, 'x')],
  ['a hash', (admin, key) => admin.hset(key, 'a', 'b')],
  ['a sorted set of nonsense', (admin, key) => admin.zadd(key, 1, 'x', 'inf', 'y')],
  ['text', (admin, key) => admin.set(key, 'garbled')],
  ['bytes of the right length', (admin, key) => admin.set(key, Buffer.alloc(57, 0xff))],
])('every key replaced by %s starts afresh', async (_, spoil) => {
  const { admin, limiter } = await setUp();
  await spendAll(limiter, 'k', 1);
  await limiter.setMode('concurrency', 'enforce');
  const keys = await admin.keys('wg:{*');
  const spoiling = admin.multi();
  for (const key of keys) spoil(spoiling.del(key), key);
  await spoiling.exec();
  const results = await Promise.all([spendAll(limiter, 'k', 5), spendAll(limiter, 'neighbour', 5)]);
  expect(results.flat()).toEqual(Array(2 * names.length).fill({ allowed: 3, degraded: 0 }));
  await until(async () => (await keysWithoutExpiry(admin)).length === 0);
  expect(limiter.logs).toEqual([]);
});

test('a log of the wrong type beside a sound record fails no call', async () => {
  const { admin, limiter } = await setUp();
  await spendAll(limiter, 'k', 1);
  const logs = await admin.keys('wg:{key:k}:*}*');
  expect(logs).toHaveLength(2);
  for (const key of logs) await admin.set(key, 'garbled');
  expect(await spendAll(limiter, 'k', 5)).toEqual(Array(names.length).fill({ allowed: 2, degraded: 0 }));
  expect(await keysWithoutExpiry(admin)).toEqual([]);
});

test('no changed byte in a record fails a call or leaves a key without an expiry', async () => {
  const { admin, limiter } = await setUp();
  let clients = 0;
  const damage = fc.tuple(
    fc.constantFrom(...names),
    fc.integer({ min: 1, max: 4 }),
    fc.nat(113),
    fc.nat(255),
  );
  await fc.assert(
    fc.asyncProperty(damage, async ([policy, spent, position, byte]) => {
      const client = `c${++clients}`;
      const key = `wg:{key:${client}}:${policy}`;
      await burst(limiter, spent, client, policy);
      const value = await admin.getBuffer(key);
      value[position % value.length] = byte;
      await admin.set(key, value, 'KEEPTTL');
      expect((await burst(limiter, 4, client, policy, { cost: 2 })).degraded).toBe(0);
      expect((await burst(limiter, 4, client, policy)).degraded).toBe(0);
    }),
    { seed: 1, numRuns: 300, endOnFailure: true },
  );
  expect(await keysWithoutExpiry(admin)).toEqual([]);
});
