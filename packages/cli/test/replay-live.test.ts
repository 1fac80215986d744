import { once } from 'node:events';
import { memoryStore } from '@weirgate/core';
import { createTestClock } from '@weirgate/core/testing';
import { createRateLimit } from '@weirgate/express';
import express from 'express';
import fc from 'fast-check';
import { line, replayTools, START_MS } from './sample-logs';

const { replay } = replayTools();

const CONFIG = {
  policies: {
    edge: { algorithm: 'sliding-window', limit: 8, window: '10s', by: 'ip' },
    api: { limit: 15, window: '30s', capacity: 8, by: 'user', lockout: { base: '2s', max: '5s' } },
    errors: { algorithm: 'sliding-log', limit: 3, window: '20s', by: 'user', count: 'failures' },
  },
  edge: ['edge'],
  defaults: ['api', 'errors'],
  routes: { 'GET /search': { api: 5 }, 'POST /exports/:id': { api: 9 }, 'GET /free': 0 },
  exempt: ['/assets/*'],
  trustProxy: ['loopback', '10.0.0.0/8'],
  allow: ['192.0.2.8/29'],
  deny: ['192.0.2.9', { user: 'mallory' }],
};

const hit = fc.record({
  waitSeconds: fc.constantFrom(0, 0, 0, 0, 1),
  forwardedFor: fc.constantFrom(
    ...['203.0.113.1', '::ffff:203.0.113.1', '192.0.2.10, 203.0.113.2, 10.0.0.7', '203.0.113.2'],
    ...['2001:db8:0:1::1', '2001:DB8:0:2::2', '192.0.2.9', '192.0.2.10'],
  ),
  user: fc.constantFrom('-', '-', '-', 'ann', 'ann', 'bob', 'mallory'),
  request: fc.constantFrom(
    ...['GET /', 'GET /', 'GET /free', 'GET /missing', 'GET /search?q=1', 'HEAD /SEARCH/', 'POST /exports/7'],
    ...['GET /healthz', 'POST /healthz', 'GET /assets/a.css'],
  ),
});

test('a replay refuses what a live Express server refused, limit by limit', async () => {
  const clock = createTestClock(START_MS);
  const limit = createRateLimit({
    ...CONFIG,
    store: memoryStore({ clock: clock.now }),
    identify: (req) => ({ user: req.get('x-user') }),
  });
  const live: Record<string, number> = {};
  const count = (cause: string) => (live[cause] = (live[cause] ?? 0) + 1);
  limit.limiter.on('refused', ({ policy, reason }) => count(`${policy} ${reason}`));
  const server = express()
    .use(limit('edge'), limit(), (req, res) => void res.sendStatus(req.path === '/missing' ? 404 : 200))
    .listen(0, '127.0.0.1');
  await once(server, 'listening');

  let log = '';
  try {
    for (const { waitSeconds, ...sent } of fc.sample(hit, { seed: 1, numRuns: 500, unbiased: true })) {
      clock.advance(waitSeconds * 1000);
      const [method, path] = sent.request.split(' ');
      const headers = { 'x-forwarded-for': sent.forwardedFor, 'x-user': sent.user.replace('-', '') };
      const response = await fetch(`http://127.0.0.1:${server.address().port}${path}`, { method, headers });
      await response.arrayBuffer();
      if (response.status === 403) count('(deny list) denied');
      // The log is the one that the server would have written without limits.
      log += line({
        ...sent,
        at: (clock.now() - START_MS) / 1000,
        ip: '127.0.0.1',
        status: path === '/missing' ? 404 : 200,
      });
    }
  } finally {
    server.close();
    server.closeAllConnections();
  }

  const { limits } = await replay(log, CONFIG);
  expect(
    Object.fromEntries(limits.map(({ policy, reason, refused }) => [`${policy} ${reason}`, refused])),
  ).toEqual(live);
  expect(Object.keys(live).sort()).toEqual([
    '(deny list) denied',
    'api lockout',
    'api too-costly',
    'edge rate',
    'errors rate',
  ]);
});
