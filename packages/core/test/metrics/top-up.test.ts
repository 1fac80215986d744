import { prometheusMetrics } from '@weirgate/core/metrics';
import { createRateLimit } from '@weirgate/express';
import express from 'express';
import { Registry } from 'prom-client';
import request from 'supertest';

/** Each request pays 1, is topped up to 2, and then to 4. */
async function outcomesAfter(requests: number, policy: object) {
  const limit = createRateLimit({ policies: { api: { window: '1h', ...policy } } });
  const registry = new Registry();
  prometheusMetrics(limit.limiter, { registry });
  const stages = [1, 2, 4].map((cost) => limit('api', { cost }));
  const app = express().use(stages, (_request, response) => response.end());
  for (let sent = 0; sent < requests; sent++) await request(app).get('/');
  const { values } = await registry.getSingleMetric('weirgate_decisions_total')!.get();
  return {
    ...Object.fromEntries(values.map(({ labels, value }) => [labels.outcome, value])),
    remaining: (await limit.limiter.peek('api', 'by' in policy ? 'ann' : { ip: '127.0.0.1' })).remaining,
  };
}

test.each([{}, { by: () => 'ann' }])('a request that later stages top up is counted once', async (by) => {
  expect(await outcomesAfter(2, { limit: 9, ...by })).toEqual({ allowed: 2, remaining: 1 });
});

test('a top-up that is refused is counted as a refusal', async () => {
  expect(await outcomesAfter(2, { limit: 6 })).toEqual({ allowed: 2, refused: 1, remaining: 0 });
});

test('a shadow policy with no room counts a request once', async () => {
  expect(await outcomesAfter(2, { limit: 4, mode: 'shadow' })).toMatchObject({
    allowed: 1,
    'would-refuse': 1,
  });
});
