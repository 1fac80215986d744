import { join } from 'node:path';
import { loadConfig } from '@weirgate/core/config';
import { prometheusMetrics } from '@weirgate/core/metrics';
import { createRateLimit } from '@weirgate/express';
import express from 'express';
import { Registry } from 'prom-client';
import request from 'supertest';

test('an app runs on a file, and its metrics hold patterns but no URL or identity', async () => {
  const limit = createRateLimit({ ...loadConfig(join(__dirname, '../../../core/test/config/limits.yaml')) });
  const registry = new Registry();
  prometheusMetrics(limit.limiter, { registry });
  const app = express();
  app.use(limit());
  app.get('/accounts/:name', limit('login'), (_req, res) => res.end());
  app.use((_req, res) => res.end());
  const from = (ip, call) => call.set('x-forwarded-for', ip);

  await from('192.0.2.1', request(app).get('/search?q=secret')).expect('x-ratelimit-remaining', '15');
  await from('192.0.2.2', request(app).post('/exports/secret')).expect('x-ratelimit-remaining', '0');
  await from('192.0.2.3', request(app).get('/accounts/secret')).expect(200);
  await from('192.0.2.4', request(app).get('/metrics')).expect(200);
  await from('203.0.113.9', request(app).get('/')).expect(403);

  const { values } = await registry.getSingleMetric('weirgate_decisions_total')!.get();
  expect(values.map(({ labels, value }) => [labels.policy, labels.route, value])).toEqual([
    ['api', '/search', 1],
    ['api', '/exports/:id', 1],
    ['api', '', 1],
    ['login', '/accounts/:name', 1],
  ]);
  expect(await registry.metrics()).not.toMatch(/secret|192\.0/);
});
