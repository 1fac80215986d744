// How instances learn their number.
import { redisStore } from '@weirgate/core/redis';
import { API, burst, connected, lasting, openOn, PATIENT, proxiedRedis, times, until } from './harness';

const counted = (fleet, size) => until(() => fleet.every((limiter) => limiter.status().instances === size));

async function sharesOf(proxy, fleet, policy = 'api') {
  proxy.refuse();
  return Promise.all(fleet.map(async (limiter) => (await burst(limiter, 200, 'k', policy)).allowed));
}

test('four instances each take a quarter, with nothing configured', async () => {
  const { proxy } = await proxiedRedis();
  const fleet = await times(4, () => connected(proxy.url, API, PATIENT));
  await counted(fleet, 4);
  expect(await sharesOf(proxy, fleet)).toEqual([25, 25, 25, 25]);
});

test('a policy is shared only among those who run it', async () => {
  const { proxy } = await proxiedRedis();
  const policySets = [API, { ...API, beta: lasting(100) }, { billing: lasting(100) }];
  const [old, next, other] = await times(3, (at) => connected(proxy.url, policySets[at], PATIENT));
  await counted([old, next], 2);
  expect(await sharesOf(proxy, [old, next])).toEqual([50, 50]);
  expect(await sharesOf(proxy, [next], 'beta')).toEqual([100]);
  expect(await sharesOf(proxy, [other], 'billing')).toEqual([100]);
});

test('two limiters on one store are two instances, and a change of policies adds none', async () => {
  const { proxy } = await proxiedRedis();
  const store = redisStore(proxy.url, PATIENT);
  const fleet = [openOn(store), openOn(store)];
  await counted(fleet, 2);
  fleet[0].update({ ...API, beta: lasting(100) });
  const beats = proxy.timesSent('wg:{notes:modes}');
  await until(() => proxy.timesSent('wg:{notes:modes}') > beats + 2);
  expect(await sharesOf(proxy, fleet)).toEqual([50, 50]);
});

test('a Redis that comes back empty does not shrink the fleet at once', async () => {
  const { redis, proxy } = await proxiedRedis();
  const fleet = await times(2, () => connected(proxy.url, API, PATIENT));
  await counted(fleet, 2);
  await fleet[1].close();
  await redis.admin.flushall();
  const beats = proxy.timesSent('wg:{notes:modes}');
  await until(() => proxy.timesSent('wg:{notes:modes}') > beats + 1);
  expect(await sharesOf(proxy, [fleet[0]])).toEqual([50]);
});
