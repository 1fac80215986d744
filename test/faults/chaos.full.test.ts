// One fault after another, of seeded lengths, under steady traffic and on the default timeout.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import {
  connected,
  freeze,
  keysWithoutExpiry,
  lasting,
  MARGIN_MS,
  PATIENT,
  proxiedRedis,
  stall,
  times,
  timed,
  until,
} from './harness';
import { OUTAGES } from './outages';

const FAULTS = [
  ...['cut off', 'losing replies', 'out of memory', 'a read-only replica'].map((name) => OUTAGES[name]),
  ({ redis }) => freeze(redis),
  ({ redis }) => void redis.admin.script('FLUSH'),
  ({ proxy }) => proxy.cut(),
  ({ proxy }) => proxy.hold('requests'),
  ({ proxy }) => proxy.delay('requests', 70),
  ({ proxy }) => proxy.duplicate('key:call', 'same'),
  ({ proxy }) => proxy.duplicate('key:call', 'second'),
  ({ proxy }) => proxy.loseReplyTo('key:call'),
  () => stall(150),
];

test('every call is answered, and charged once if Redis decided it and at most once if not', async () => {
  const servers = await proxiedRedis();
  const policies = { api: lasting(10) };
  const limiter = await connected(servers.proxy.url, policies, { timeout: '100ms' });
  const calls = [];
  const traffic = setInterval(
    () => calls.push(timed(() => limiter.consume('api', `call${calls.length}`))),
    2,
  );
  const lengthsMs = fc.sample(fc.integer({ min: 20, max: 250 }), { seed: 1, numRuns: 2 * FAULTS.length });
  try {
    for (const [round, lengthMs] of lengthsMs.entries()) {
      const end = await FAULTS[round % FAULTS.length](servers);
      await sleep(lengthMs);
      await end?.();
      servers.proxy.heal();
      await limiter.up();
    }
  } finally {
    clearInterval(traffic);
  }
  const results = await Promise.all(calls);
  expect(Math.max(...results.map(([, waitedMs]) => waitedMs))).toBeLessThan(500 + MARGIN_MS);
  expect(new Set(results.map(([decision]) => decision.degraded))).toEqual(new Set([true, false]));

  const witness = await connected(servers.redis.url, policies, PATIENT);
  const charges = await times(calls.length, async (at) => 10 - (await witness.left(`call${at}`)));
  const wrong = results.filter(
    ([{ degraded, remaining }], at) => remaining !== 9 || charges[at] > 1 || (!degraded && charges[at] === 0),
  );
  expect(wrong).toEqual([]);
  expect(await keysWithoutExpiry(servers.redis.admin)).toEqual([]);
  await Promise.all([limiter.close(), witness.close()]);
  await until(async () => /connected_clients:1\r/.test(await servers.redis.admin.info('clients')));
}, 120_000);
