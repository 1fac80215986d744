// A Redis that is slow rather than silent.
import { setTimeout as sleep } from 'node:timers/promises';
import { connected, lasting, MARGIN_MS, proxiedRedis, tally, timed, TIMEOUT_MS, until } from './harness';

const policies = { api: lasting(100_000) };

test('steady traffic over a link that takes half the timeout is never degraded', async () => {
  const { proxy } = await proxiedRedis();
  for (const direction of ['requests', 'replies']) proxy.delay(direction, TIMEOUT_MS / 4);
  const limiter = await connected(proxy.url, policies);
  const calls = [];
  for (; calls.length < 100; await sleep(10)) calls.push(limiter.consume('api', 'k'));
  expect(tally(await Promise.all(calls))).toEqual({ allowed: 100, degraded: 0 });
  expect(await limiter.left('k')).toBe(100_000 - 100);
});

test('answers that keep coming, but ever later, become an outage', async () => {
  const { proxy } = await proxiedRedis();
  const limiter = await connected(proxy.url, policies);
  const startedAtMs = performance.now();
  const calls = [];
  await until(() => {
    proxy.delay('replies', 2 * (performance.now() - startedAtMs));
    calls.push(timed(() => limiter.consume('api', 'k')));
    return !limiter.status().storeUp;
  });
  const waitsMs = (await Promise.all(calls)).map(([, waitedMs]) => waitedMs);
  expect(Math.max(...waitsMs)).toBeLessThan(5 * TIMEOUT_MS + MARGIN_MS);
});
