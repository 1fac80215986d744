import { createLimiter } from '@weirgate/core';
import { prometheusMetrics } from '@weirgate/core/metrics';
import { register, Registry } from 'prom-client';
import { MAX_ROUTE_SERIES } from '../../src/metrics/tally';

function setUp(policies) {
  const limiter = createLimiter({ policies });
  const registry = new Registry();
  const stop = prometheusMetrics(limiter, { registry });
  const samples = async (name) => (await registry.getSingleMetric(name)!.get()).values;
  const total = async (name, labels = {}) =>
    (await samples(name))
      .filter((sample) => Object.entries(labels).every(([label, value]) => sample.labels[label] === value))
      .reduce((sum, { value }) => sum + value, 0);
  return { limiter, registry, stop, samples, total };
}

const DECISIONS = 'weirgate_decisions_total';

test('counts decisions by policy, plan, route and outcome, the same at every scrape', async () => {
  const { limiter, registry } = setUp({
    api: { by: 'user', window: '1h', plans: { free: { limit: 2 }, pro: { limit: 9 } }, defaultPlan: 'free' },
  });
  for (let i = 0; i < 5; i++) await limiter.consume('api', 'ann', { route: '/users/:id' });
  await limiter.consume('api', 'bob', { plan: 'pro' });
  await limiter.peek('api', 'bob');
  const text = await registry.metrics();
  expect(text.split('\n').filter((line) => line.startsWith(DECISIONS))).toEqual([
    `${DECISIONS}{policy="api",plan="free",route="/users/:id",outcome="allowed",reason=""} 2`,
    `${DECISIONS}{policy="api",plan="free",route="/users/:id",outcome="refused",reason="rate"} 3`,
    `${DECISIONS}{policy="api",plan="pro",route="",outcome="allowed",reason=""} 1`,
  ]);
  expect(await registry.metrics()).toBe(text);
});

test("each policy's outcomes add up to the decisions that it took part in", async () => {
  const policies = {
    wide: { limit: 100, window: '1h' },
    narrow: { limit: 4, window: '1h' },
    trial: { limit: 1, window: '1h', mode: 'shadow' },
  };
  const { limiter, total } = setUp(policies);
  for (let i = 0; i < 10; i++)
    await limiter.consumeAll(Object.keys(policies).map((policy) => ({ policy, key: 'k' })));
  for (const policy of Object.keys(policies)) expect(await total(DECISIONS, { policy })).toBe(10);
  expect(await total(DECISIONS, { outcome: 'refused' })).toBe(6);
  expect(await total(DECISIONS, { policy: 'wide', outcome: 'refused-by-other' })).toBe(6);
  expect(await total(DECISIONS, { policy: 'trial', outcome: 'would-refuse' })).toBe(9);
});

test('no label holds an identity or a plan that a client made up', async () => {
  const { limiter, registry, samples } = setUp({
    api: { by: 'user', window: '1h', plans: { free: { limit: 5 } }, defaultPlan: 'free' },
  });
  for (let i = 0; i < 50; i++) await limiter.consume('api', { user: `secret-${i}` }, { plan: `secret-${i}` });
  expect(await samples(DECISIONS)).toHaveLength(1);
  expect(await registry.metrics()).not.toContain('secret');
});

test('routes past the bound are counted together', async () => {
  const { limiter, samples, total } = setUp({ api: { limit: 1e6, window: '1h' } });
  for (let i = 0; i < MAX_ROUTE_SERIES + 50; i++) await limiter.consume('api', 'k', { route: `/raw/${i}` });
  expect(await samples(DECISIONS)).toHaveLength(MAX_ROUTE_SERIES + 1);
  expect(await total(DECISIONS, { route: '(other)' })).toBe(50);
});

test('reports soft warnings, lockouts, slots and adaptive limits', async () => {
  const { limiter, total } = setUp({
    login: { limit: 5, window: '1h', lockout: { base: '1m' } },
    exports: { algorithm: 'concurrency', limit: 3 },
    shed: { algorithm: 'adaptive', limit: 40 },
  });
  for (let i = 0; i < 8; i++) await limiter.consume('login', 'k');
  const [held] = [await limiter.consume('exports', 'a'), await limiter.consume('exports', 'b')];
  expect(await total('weirgate_near_limit_total', { policy: 'login' })).toBe(1);
  expect(await total('weirgate_lockouts_total', { policy: 'login' })).toBe(1);
  expect(await total('weirgate_adaptive_limit')).toBe(40);
  expect(await total('weirgate_in_flight', { policy: 'exports' })).toBe(2);
  await held.release();
  expect(await total('weirgate_in_flight', { policy: 'exports' })).toBe(1);
  await limiter.close();
});

test('limiters share a registry, each is counted once, and one can stop', async () => {
  const { limiter, registry, stop, total } = setUp({ a: { limit: 5, window: '1h' } });
  const other = createLimiter({ policies: { b: { limit: 5, window: '1h' } } });
  prometheusMetrics(other, { registry });
  prometheusMetrics(limiter, { registry });
  await Promise.all([limiter.consume('a', 'k'), other.consume('b', 'k')]);
  expect(await total(DECISIONS)).toBe(2);
  stop();
  await Promise.all([limiter.consume('a', 'k'), other.consume('b', 'k')]);
  expect(await total(DECISIONS)).toBe(3);
});

test('uses the global registry by default, also after it was cleared', async () => {
  for (const policy of ['first', 'second']) {
    const limiter = createLimiter({ policies: { [policy]: { limit: 5, window: '1h' } } });
    prometheusMetrics(limiter);
    await limiter.consume(policy, 'k');
    expect(await register.metrics()).toContain(`policy="${policy}"`);
    register.clear();
  }
});

test('names the mistake in a bad call', () => {
  const limiter = createLimiter({ policies: {} });
  expect(() => prometheusMetrics(limiter, { register } as never)).toThrow('Did you mean "registry"?');
  expect(() => prometheusMetrics({} as never, { registry: new Registry() })).toThrow('createLimiter()');
});
