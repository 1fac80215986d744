import { flexibleStore } from '@weirgate/core/flexible';
import { engineOf } from '@weirgate/core/internal';
import { prometheusMetrics } from '@weirgate/core/metrics';
import { redisStore } from '@weirgate/core/redis';
import Redis from 'ioredis';
import { Registry } from 'prom-client';
import { RateLimiterMemory } from 'rate-limiter-flexible';
import request from 'supertest';
import { startRedis } from '../../../../test/support/redis';
import { eventually, startApp, stopAll } from './app';

let redis;
beforeEach(async () => (redis = await startRedis()));
afterEach(async () => {
  await stopAll();
  await redis.stop();
});

const startInstance = (options = {}) =>
  startApp({ store: redisStore(redis.url, { timeout: '5s' }), ...options });
const PROMISED_MS = 2000;

test('a block made on one instance holds on the other within 2 s, and after a restart', async () => {
  const [a, b] = [await startInstance(), await startInstance()];
  expect(await b.visit({ user: 'ann' })).toEqual([200]);
  await a.post('/block', { user: 'ann', duration: '1h' }).expect(200);
  expect(await b.visit({ user: 'ann' })).toEqual([429]);

  await stopAll();
  const [c, d] = [await startInstance(), await startInstance()];
  expect(await c.visit({ user: 'ann' })).toEqual([429]);
  await d.post('/unblock', { user: 'ann' }).expect(200);
  await eventually(() => c.visit({ user: 'ann' }), [200], PROMISED_MS);
});

test('a mode switched on one instance holds on the other within 2 s, and after a restart', async () => {
  const [a, b] = [await startInstance(), await startInstance()];
  expect(await b.visit({ user: 'ann' }, 4)).toEqual([200, 200, 200, 429]);
  await a.post('/mode', { policy: 'api', mode: 'shadow' }).expect(200);
  await eventually(() => b.visit({ user: 'ann' }), [200], PROMISED_MS);

  await stopAll();
  const [c, d] = [await startInstance(), await startInstance()];
  expect(await c.visit({ user: 'bob' }, 5)).toEqual([200, 200, 200, 200, 200]);
  await d.post('/mode', { policy: 'api', mode: 'configured' }).expect(200);
  await eventually(() => c.visit({ user: 'bob' }), [429], PROMISED_MS);
});

test('metrics and the status equal the requests that were sent', async () => {
  const policies = {
    api: { limit: 20, window: '1d', by: 'user' },
    trial: { limit: 5, window: '1d', by: 'user', mode: 'shadow' },
  };
  const fleet = [await startInstance({ policies }), await startInstance({ policies })];
  const registries = fleet.map(({ limiter }) => {
    const registry = new Registry();
    prometheusMetrics(limiter, { registry });
    return registry;
  });
  const sent = { ann: 60, bob: 30, cy: 4 };
  const visits = fleet.flatMap(({ visit }) =>
    Object.entries(sent).map(([user, times]) => visit({ user }, times / 2)),
  );
  const statuses = (await Promise.all(visits)).flat();
  const answered = (status) => statuses.filter((each) => each === status).length;
  expect([answered(200), answered(429)]).toEqual([44, 50]);

  const scraped = await Promise.all(
    registries.map((each) => each.getSingleMetric('weirgate_decisions_total')!.get()),
  );
  const counted = (policy, outcome?) =>
    scraped
      .flatMap(({ values }) => values)
      .filter(({ labels }) => labels.policy === policy && labels.outcome === (outcome ?? labels.outcome))
      .reduce((sum, { value }) => sum + value, 0);
  expect([counted('api', 'allowed'), counted('api', 'refused'), counted('trial')]).toEqual([44, 50, 94]);

  const figures = async () => {
    const { policies, top } = (await fleet[0].get('/status')).body;
    const counts = (list) => list.map(({ id, count }) => `${id} ${count}`);
    return [policies[0].totals, counts(top.refused), counts(top.wouldRefuse)];
  };
  const totals = { allowed: 44, refused: 50, wouldRefuse: 0 };
  await eventually(figures, [totals, ['ann 40', 'bob 10'], ['ann 55', 'bob 25']]);
});

test('an instance that shuts down leaves its figures behind', async () => {
  const [a, b] = [await startInstance(), await startInstance()];
  await a.visit({ user: 'ann' }, 5);
  await a.stop();
  expect((await b.get('/top')).body.refused).toMatchObject([{ id: 'ann', count: 2 }]);
});

test('the summaries of instances long gone leave Redis, though nobody opens the page', async () => {
  const { visit, stop, limiter } = await startInstance();
  await engineOf(limiter).notes.put('traffic', 'neighbour', 'summary', 60_000);
  await engineOf(limiter).notes.put('traffic', 'gone', 'summary', 1);
  await visit({}, 3);
  await stop();
  const client = new Redis(redis.url);
  const [table] = await client.keys('*traffic*');
  const fields = await client.hkeys(table);
  client.disconnect();
  expect(fields).toHaveLength(2);
  expect(fields).not.toContain('gone');
});

test('the top clients cost no Redis call per request', async () => {
  const { get, limiter } = await startInstance({ policies: { api: { limit: 0, window: '1h', by: 'user' } } });
  const client = new Redis(redis.url);
  const monitor = await client.monitor();
  let calls = 0;
  const ended = new Promise((resolve) =>
    monitor.on('monitor', (_, args, source) => {
      if (args[0] === 'echo') resolve(undefined);
      else if (source !== 'lua') calls++;
    }),
  );
  const startMs = Date.now();
  for (let i = 0; i < 500; i++) await limiter.consume('api', { user: i % 7 === 0 ? 'ann' : i });
  await client.echo('done');
  await ended;
  // Heartbeats and summaries go by the clock.
  const timed = 10 * Math.ceil((Date.now() - startMs) / 1000) + 10;
  [monitor, client].forEach((each) => each.disconnect());
  expect(calls).toBeGreaterThan(400);
  expect(calls).toBeLessThanOrEqual(500 + timed);
  expect((await get('/top')).body.refused[0]).toMatchObject({ id: 'ann', count: 72 });
});

test('its own limit is counted across the fleet', async () => {
  const fleet = [await startInstance(), await startInstance()];
  const guesses = Array.from({ length: 120 }, (_, i) => request(fleet[i % 2].url).get('/ops/policies'));
  const statuses = (await Promise.all(guesses)).map(({ status }) => status);
  expect([403, 429].map((status) => statuses.filter((each) => each === status).length)).toEqual([100, 20]);
});

test('while the store is down it says so, refuses changes, and is stricter', async () => {
  const { url, get, post, visit, logger } = await startInstance();
  await redis.stop();
  expect(await visit({ user: 'ann' }, 4)).toEqual([200, 200, 200, 429]);
  expect((await get('/status')).body).toMatchObject({
    complete: false,
    store: { up: false, lastOutage: { startMs: expect.any(Number) } },
    top: { refused: [{ id: 'ann', count: 1 }] },
  });
  await post('/block', { user: 'bob', duration: '1h' }).expect(503);
  await post('/mode', { policy: 'api', mode: 'off' }).expect(503);

  const guess = () => request(url).get('/ops/policies').set('x-forwarded-for', '192.0.2.9');
  for (let i = 0; i < 20; i++) await guess().expect(403);
  await guess().expect(429);
  expect(logger.warn.mock.calls.filter(([{ code }]) => code === 'WEIRGATE_STORE_DOWN')).toHaveLength(1);
});

test('it also runs on a store that has only fixed windows', async () => {
  const store = flexibleStore((options) => new RateLimiterMemory(options), { timeout: '5s' });
  const policies = { api: { algorithm: 'fixed-window', limit: 1, window: '7d', by: 'user' } };
  const { post, visit } = await startApp({ store, policies });
  await visit({ user: 'ann' });
  await post('/reset', { user: 'ann' }).expect(200);
  expect(await visit({ user: 'ann' })).toEqual([200]);
  expect((await post('/block', { user: 'ann', duration: '1h' })).body.detail).toContain('keeps no blocks');
});
