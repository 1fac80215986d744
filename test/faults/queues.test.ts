// Requests that are queued for a slot when Redis goes away or returns.
import { connected, lasting, PATIENT, proxiedRedis } from './harness';

const BOTH = ['api', 'slots'].map((policy) => ({ policy, key: 'k' }));

async function setUp(onStoreFailure) {
  const { proxy } = await proxiedRedis();
  const slots = { algorithm: 'concurrency', limit: 2, lease: '1h', maxWait: '20s', onStoreFailure };
  const limiter = await connected(proxy.url, { api: lasting(10), slots }, { ...PATIENT, instances: 2 });
  const held = await limiter.consume('slots', 'k', { cost: 2 });
  const waiting = [limiter.consumeAll(BOTH), limiter.consumeAll(BOTH)];
  await limiter.peek('api', 'k');
  return { proxy, limiter, held, waiting };
}

test('waiters go on at the share, and on Redis at full weight once it is back', async () => {
  const { proxy, limiter, held, waiting } = await setUp('local');
  proxy.refuse();
  const first = await waiting[0];
  expect(first).toMatchObject({
    degraded: true,
    limits: [{ remaining: 4 }, { allowed: true, remaining: 0 }],
  });
  await held.release();
  proxy.heal();
  const second = await waiting[1];
  expect(second).toMatchObject({ degraded: false, limits: [{ remaining: 9 }, { remaining: 1 }] });
  await Promise.all([first.release(), second.release()]);
  expect(await limiter.left('k', 'slots')).toBe(2);
  expect(limiter.status().slots).toMatchObject([{ inFlight: 0 }]);
});

test('waiters of a policy that fails closed are refused, and pay nothing', async () => {
  const { proxy, limiter, waiting } = await setUp('closed');
  proxy.refuse();
  for (const decision of await Promise.all(waiting)) expect(decision.reason).toBe('store-unavailable');
  expect(await limiter.peek('api', 'k')).toMatchObject({ degraded: true, remaining: 5 });
});
