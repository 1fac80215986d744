import { CONNECT_GRACE_MS } from '../../packages/core/src/stores/watchdog';
import {
  API,
  atOnce,
  burst,
  connected,
  lasting,
  MARGIN_MS,
  open,
  proxiedRedis,
  RECOVERY_MS,
  timed,
  TIMEOUT_MS,
  until,
} from './harness';
import { OUTAGES } from './outages';

test.each(Object.keys(OUTAGES))('with Redis %s, limiting goes on locally and then returns', async (name) => {
  const servers = await proxiedRedis();
  const limiter = await connected(servers.proxy.url, { api: lasting(10) });
  expect(await burst(limiter, 3, 'before')).toEqual({ allowed: 3, degraded: 0 });

  const end = await OUTAGES[name](servers);
  const [first, waitedMs] = await timed(() => burst(limiter, 4));
  expect(first).toEqual({ allowed: 4, degraded: 4 });
  expect(waitedMs).toBeLessThan(TIMEOUT_MS + MARGIN_MS);
  expect(await atOnce(burst(limiter, 20, 'unsent'))).toEqual({ allowed: 10, degraded: 20 });

  await end();
  expect(await limiter.up()).toBeLessThan(RECOVERY_MS + MARGIN_MS);
  expect(await limiter.consume('api', 'unsent')).toMatchObject({ degraded: false, remaining: 9 });
  expect(servers.proxy.timesSent('unsent')).toBe(1);
  expect(limiter.events).toEqual(['store-down', 'store-up']);
  expect(limiter.codes()).toEqual(['WEIRGATE_STORE_DOWN', 'WEIRGATE_STORE_UP']);
});

test.each(['killed', 'frozen'])('an app boots with Redis %s, and finds it later', async (name) => {
  const servers = await proxiedRedis();
  const end = await OUTAGES[name](servers);
  const limiter = open(servers.redis.url);
  const [first, waitedMs] = await timed(() => burst(limiter, 150));
  expect(first).toEqual({ allowed: 100, degraded: 150 });
  expect(waitedMs).toBeLessThan(CONNECT_GRACE_MS + MARGIN_MS);
  await limiter.ready();
  await end();
  await limiter.up();
  expect(await limiter.left('k')).toBe(100);
  expect(limiter.codes()).toEqual([
    'WEIRGATE_STORE_DOWN',
    'WEIRGATE_FLEET_SIZE_UNKNOWN',
    'WEIRGATE_STORE_UP',
  ]);
});

test('a flushed script is loaded again, and nothing is degraded or charged twice', async () => {
  const { redis } = await proxiedRedis();
  const limiter = await connected(redis.url, API, { timeout: '20s' });
  await limiter.consume('api', 'k');
  await redis.admin.script('FLUSH');
  expect(await burst(limiter, 70)).toEqual({ allowed: 70, degraded: 0 });
  expect(await limiter.left('k')).toBe(29);
  expect(limiter.logs).toEqual([]);
});

test('probes that keep failing add nothing to the log', async () => {
  const { redis, proxy } = await proxiedRedis();
  const limiter = await connected(proxy.url);
  await OUTAGES['out of memory']({ redis });
  await until(() => proxy.timesSent('wg:rights') > 3);
  expect(limiter.events).toEqual(['store-down']);
  expect(limiter.logs).toEqual([
    { level: 'warn', code: 'WEIRGATE_STORE_DOWN', message: expect.stringContaining('OOM') },
  ]);
});

test('close() answers the calls already made, even with Redis frozen', async () => {
  const servers = await proxiedRedis();
  const [healthy, stranded] = [await connected(servers.redis.url), await connected(servers.redis.url)];
  const [answered] = await Promise.all([burst(healthy, 5), healthy.close()]);
  expect(answered).toEqual({ allowed: 5, degraded: 0 });
  OUTAGES.frozen(servers);
  const [degraded] = await Promise.all([burst(stranded, 5), stranded.close()]);
  expect(degraded).toEqual({ allowed: 5, degraded: 5 });
});
