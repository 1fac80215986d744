import { metrics } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { createLimiter } from '@weirgate/core';
import { openTelemetryMetrics } from '@weirgate/core/metrics';
import { redisStore } from '@weirgate/core/redis';
import { startRedis } from '../../../../test/support/redis';

class Reader extends MetricReader {
  async onShutdown() {}
  async onForceFlush() {}

  async points(name): Promise<any[]> {
    const { resourceMetrics } = await this.collect();
    const all = resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics);
    return all.find(({ descriptor }) => descriptor.name === name)?.dataPoints ?? [];
  }
}

const policies = { api: { limit: 2, window: '1h' } };
const quiet = () => ({ info: jest.fn(), warn: jest.fn(), error: jest.fn() });

afterEach(() => metrics.disable());

test('reports decisions through the global provider', async () => {
  const reader = new Reader();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  const limiter = createLimiter({ policies });
  openTelemetryMetrics(limiter);
  openTelemetryMetrics(limiter);
  for (let i = 0; i < 5; i++) await limiter.consume('api', 'k', { route: '/a' });
  const labels = { policy: 'api', plan: '', route: '/a' };
  expect(await reader.points('weirgate.decisions')).toMatchObject([
    { value: 2, attributes: { ...labels, outcome: 'allowed' } },
    { value: 3, attributes: { ...labels, outcome: 'refused', reason: 'rate' } },
  ]);
});

test("reports the store's latency and its outage", async () => {
  const redis = await startRedis();
  const reader = new Reader();
  const limiter = createLimiter({
    policies,
    store: redisStore(redis.url, { timeout: '5s' }),
    logger: quiet(),
  });
  try {
    openTelemetryMetrics(limiter, { meter: new MeterProvider({ readers: [reader] }).getMeter('app') });
    await limiter.consume('api', 'k');
    const [{ value: latency }] = await reader.points('weirgate.store.latency');
    expect(latency.count).toBeGreaterThan(0);
    expect(latency.max).toBeLessThan(5);
    expect(await reader.points('weirgate.store.degraded')).toMatchObject([{ value: 0 }]);

    await redis.stop();
    await limiter.consume('api', 'k');
    expect(await reader.points('weirgate.store.degraded')).toMatchObject([{ value: 1 }]);
    expect(await reader.points('weirgate.store.outages')).toMatchObject([{ value: 1 }]);
    expect(await reader.points('weirgate.degraded_decisions')).toMatchObject([{ value: 1 }]);
  } finally {
    await limiter.close();
    await redis.stop();
  }
});

test('warns when the SDK has not been started', () => {
  const logger = quiet();
  openTelemetryMetrics(createLimiter({ policies, logger }));
  expect(logger.warn).toHaveBeenCalledWith({ code: 'WEIRGATE_NO_METER_PROVIDER' }, expect.any(String));
});
