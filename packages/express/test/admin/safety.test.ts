import { memoryStore } from '@weirgate/core';
import { prometheusMetrics } from '@weirgate/core/metrics';
import { createTestClock } from '@weirgate/core/testing';
import { adminRouter, createRateLimit, rateLimit } from '@weirgate/express';
import express from 'express';
import { Registry } from 'prom-client';
import request from 'supertest';
import { startApp, stopAll } from './app';

afterEach(stopAll);

const VIEWS = ['/', '/status', '/policies', '/top', '/client?user=7', '/explain'];
const CHANGES = ['/block', '/unblock', '/reset', '/mode'];
const BLOCK = { user: 'ann', duration: '1h' };

test('does not start without an authorize function', () => {
  const limit = rateLimit({ limit: 1, window: '1m' });
  for (const options of [undefined, {}, { authorise: () => true }]) {
    expect(() => adminRouter(limit, options as never)).toThrow(
      'admin.authorize: the admin API does not start',
    );
  }
  expect(() => adminRouter(limit, { authorize: true } as never)).toThrow('expected a function');
  expect(() => adminRouter(limit.limiter as never, { authorize: () => true })).toThrow('createRateLimit()');
});

test.each([false, undefined, 'false', 1, {}])(
  'every route is closed when authorize gives %p',
  async (verdict) => {
    const { get, post, visit } = await startApp({ authorize: async () => verdict });
    for (const path of VIEWS) await get(path).expect(403);
    for (const path of CHANGES) await post(path, BLOCK).expect(403);
    expect(await visit({ user: 'ann' })).toEqual([200]);
  },
);

test('authorize may ask for a password, answer by itself, or throw', async () => {
  const { get } = await startApp({
    authorize(req, res) {
      if (req.query.do === 'throw') throw new Error('directory down');
      if (req.query.do === 'reject') return Promise.reject(undefined);
      if (req.query.do === 'redirect') return res.redirect('/login');
      res.set('WWW-Authenticate', 'Basic');
    },
  });
  await get('/').expect(401).expect('www-authenticate', 'Basic');
  await get('/?do=redirect').expect(302);
  await get('/?do=throw').expect(500, 'directory down');
  await get('/?do=reject').expect(500);
});

test('a GET changes nothing', async () => {
  const { get, visit } = await startApp();
  for (const path of CHANGES) {
    await get(`${path}?user=ann&duration=1h&policy=api&mode=off`).expect(405).expect('allow', 'POST');
  }
  expect(await visit({ user: 'ann' }, 4)).toEqual([200, 200, 200, 429]);
});

test("nothing that another site's form or script can send makes a change", async () => {
  const { url, post, visit } = await startApp({
    before: [express.urlencoded(), express.json({ type: 'text/plain' })],
  });
  const text = JSON.stringify(BLOCK);
  await post('/block').type('form').send(BLOCK).expect(415);
  await post('/block').type('text/plain').send(text).expect(415);
  await post('/block').type('text/plain; application/json').send(text).expect(415);
  await post('/block').field(BLOCK).expect(415);
  await post('/block?user=ann&duration=1h').expect(415);
  for (const site of ['cross-site', 'same-site'])
    await post('/block', BLOCK).set('sec-fetch-site', site).expect(403);
  for (const origin of ['http://other.example', 'null'])
    await post('/block', BLOCK).set({ origin }).expect(403);
  expect(await visit({ user: 'ann' })).toEqual([200]);

  await post('/block', BLOCK).set({ origin: url }).expect(200);
  await post('/block', BLOCK)
    .set({ origin: 'https://public.example', 'sec-fetch-site': 'same-origin' })
    .expect(200);
});

describe('its own limit', () => {
  const guess = (url, ip = '192.0.2.9') => request(url).get('/ops/policies').set('x-forwarded-for', ip);

  test('is 100 a minute for each address, wrong credentials included, and spares authorize after that', async () => {
    const clock = createTestClock();
    const authorize = jest.fn(() => false);
    const { url } = await startApp({ authorize, store: memoryStore({ clock: clock.now }) });
    for (let i = 0; i < 100; i++) await guess(url).expect(403);
    clock.advance(59_000);
    await guess(url).expect(429).expect('retry-after', '1');
    await guess(url, '203.0.113.5, 192.0.2.9').expect(429);
    expect(authorize).toHaveBeenCalledTimes(100);
    await guess(url, '192.0.2.10').expect(403);
    clock.advance(1000);
    await guess(url).expect(403);
  });

  test('is beyond the reach of modes, lists, resets and updates, and blocks do not shut the operator out', async () => {
    const ip = '192.0.2.9';
    const { url, get, post, limiter } = await startApp({ mode: 'off', allow: [ip], exempt: '/ops/*rest' });
    for (let i = 0; i < 100; i++) await guess(url).expect(403);
    await post('/reset', { ip }).expect(200);
    await post('/reset', { ip, policy: 'weirgate-admin' }).expect(404);
    await post('/mode', { policy: 'weirgate-admin', mode: 'off' }).expect(404);
    const api = { limit: 3, window: '1h', by: 'user' } as const;
    expect(() => limiter.update({ api, 'weirgate-admin': api })).toThrow('the admin API uses this name');
    limiter.update({ api });
    await guess(url).expect(429);

    await post('/block', { ip: '127.0.0.1', duration: 'forever' }).expect(200);
    await get('/policies').expect(200);
  });

  test('shows in no metric, event or list', async () => {
    const { url, get, limiter } = await startApp();
    const registry = new Registry();
    prometheusMetrics(limiter, { registry });
    const listener = jest.fn();
    for (const event of ['allowed', 'refused', 'near-limit'] as const) limiter.on(event, listener);
    for (let i = 0; i < 102; i++) await guess(url);
    await get('/client?user=7').expect(200);
    const { body } = await get('/status');
    expect(body.policies).toMatchObject([{ name: 'api', series: null }]);
    expect(body.top).toEqual({ refused: [], wouldRefuse: [] });
    expect(await registry.metrics()).not.toContain('policy=');
    expect(listener).not.toHaveBeenCalled();
  });
});

test('two mounts count each decision once', async () => {
  const limit = createRateLimit({ policies: { api: { limit: 1, window: '1h' } } });
  const app = express();
  for (const path of ['/a', '/b']) app.use(path, adminRouter(limit, { authorize: () => true }));
  for (let i = 0; i < 3; i++) await limit.limiter.consume('api', 'k');
  const { body } = await request(app).get('/b/status');
  expect(body.policies[0].totals).toEqual({ allowed: 1, refused: 2, wouldRefuse: 0 });
});
