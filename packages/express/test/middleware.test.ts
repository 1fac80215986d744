import { createReadStream, readFile, readFileSync } from 'node:fs';
import { once } from 'node:events';
import request from 'supertest';
import { memoryStore } from '@weirgate/core';
import { createRateLimit, rateLimit } from '@weirgate/express';

const ok = (_request, response) => response.send('ok');
const perHour = (limit: number) => ({ limit, window: '1h' });

async function statuses(app: any, ...paths: string[]) {
  const found = [];
  for (const path of paths) found.push((await request(app).get(path)).status);
  return found;
}

describe.each(['express4', 'express'])('%s', (name) => {
  const express = require(name);

  test('one line limits an app, and the memory path waits for nothing', async () => {
    const limit = rateLimit({ limit: 100, window: '1m', capacity: 20 });
    const app = express().use((req, res) => {
      let passed = false;
      limit(req, res, () => (passed = true));
      res.json({ passed, decision: req.rateLimit });
    });
    const { headers, body } = await request(app).get('/');
    expect([headers['ratelimit-policy'], headers.ratelimit]).toEqual([
      '"default";q=100;w=60',
      '"default";r=19;t=1',
    ]);
    expect(body).toMatchObject({ passed: true, decision: { allowed: true, remaining: 19 } });
  });

  test.each(['their own stores', 'one store'])(
    'two unnamed limits on %s count apart, and both are reported',
    async (stores) => {
      const shared = stores === 'one store' ? memoryStore() : undefined;
      const app = express().use(
        rateLimit({ ...perHour(5), store: shared }),
        rateLimit({ ...perHour(1), store: shared }),
        ok,
      );
      await request(app).get('/').expect(200);
      const { headers, body } = await request(app).get('/').expect(429);
      expect(headers.ratelimit).toMatch(/^"default-2";r=0;t=\d+, "default";r=3;t=\d+$/);
      expect(body['violated-policies']).toEqual(['default-2']);
    },
  );

  test('below a mount, probes are exempt and routes match either spelling', async () => {
    const limit = rateLimit({ ...perHour(100), routes: { 'GET /search': 5, 'GET /api/export': 20 } });
    const app = express().use('/api', limit, (req, res) =>
      res.json(req.rateLimit.limits[0]?.cost ?? 'exempt'),
    );
    const costs = [];
    for (const path of ['/api/healthz', '/api/search', '/API/export/', '/api/other'])
      costs.push((await request(app).get(path)).body);
    expect(costs).toEqual(['exempt', 5, 20, 1]);
  });

  test('a limit mounted on a health path holds there, and a catch-all route spares probes', async () => {
    const mounted = express().use('/health', rateLimit(perHour(0)), ok);
    expect(await statuses(mounted, '/health', '/health/live')).toEqual([429, 200]);
    const catchAll = express().all(name === 'express' ? '/*all' : '*', rateLimit(perHour(0)), ok);
    expect(await statuses(catchAll, '/health', '/other')).toEqual([200, 429]);
  });

  test('a route that passed a probe on does not put it under a later limit', async () => {
    const app = express().get('/:page', (_req, _res, next) => next());
    app.use(rateLimit(perHour(0)), ok);
    expect(await statuses(app, '/healthz', '/other')).toEqual([200, 429]);
    const placed = express().get('/:page', rateLimit(perHour(0)), ok);
    expect(await statuses(placed, '/healthz')).toEqual([429]);
  });

  test.each([
    ['render', (res) => res.render(__filename)],
    ['sendFile', (res) => res.sendFile(__filename)],
    ['pipe', (res) => void createReadStream(__filename).pipe(res)],
  ])('onRefused can answer by %s, which starts the response later', async (_, answer) => {
    const app = express().engine('ts', (path, _options, done) => readFile(path, 'utf8', done));
    app.use(rateLimit({ ...perHour(0), onRefused: (_req, res) => answer(res.type('text')) }), ok);
    const { text } = await request(app).get('/').expect(429);
    expect(text).toBe(readFileSync(__filename, 'utf8'));
  });

  test('a mounted app inherits the proxy setting, and its decision stays on the request', async () => {
    const inner = express().use(rateLimit(perHour(1)));
    const app = express()
      .set('trust proxy', 1)
      .use(inner, (req, res) => res.json(req.rateLimit.limits[0].key));
    expect((await request(app).get('/').set('x-forwarded-for', '192.0.2.1')).body).toEqual({
      kind: 'ip',
      id: '192.0.2.1',
    });
  });

  test('other middleware can still assign req.rateLimit', async () => {
    const app = express().use(rateLimit(perHour(1)), (req, res) => {
      req.rateLimit = 'theirs';
      res.json(req.rateLimit);
    });
    expect((await request(app).get('/')).body).toBe('theirs');
  });

  test('a copy of a request, as a batch endpoint makes, pays for itself', async () => {
    const limit = rateLimit(perHour(9));
    const app = express().use(limit, (req, res) => {
      const copies = [Object.create(req), Object.assign(Object.create(Object.getPrototypeOf(req)), req)];
      for (const each of [req, ...copies]) limit(each, res, () => {});
      res.json([req, ...copies].map((each) => each.rateLimit.remaining));
    });
    expect((await request(app).get('/')).body).toEqual([8, 7, 6]);
  });

  test("a callback may return another library's promise", async () => {
    const later = (value: unknown): any => ({ then: (resolve) => setImmediate(resolve, value) });
    const limit = rateLimit({
      ...perHour(9),
      by: [() => later(undefined), 'apiKey', 'user'],
      cost: () => later(4),
      exempt: () => later(false),
      identify: () => later({ user: 'ann' }),
      apiKey: { verify: () => later(false) },
    });
    const app = express().use(limit, (req, res) => res.json(req.rateLimit.limits));
    const { body } = await request(app).get('/').set('x-api-key', 'invented');
    expect(body).toMatchObject([{ key: { kind: 'user', id: 'ann' }, remaining: 5 }]);
  });

  test('identify is not asked again when its answer was enough and nothing has changed', async () => {
    const identify = jest.fn(async (req) => ({ user: req.user?.id }));
    const policy = { ...perHour(9), by: 'user' as const };
    const limit = createRateLimit({ policies: { a: policy, b: policy, c: policy }, identify });
    const become = (id: string) => (req, _res, next) => ((req.user = { id }), next());
    const app = express().use(become('ann'), limit('a'), limit('b'), become('bob'), limit('c'), (req, res) =>
      res.json(req.rateLimit),
    );
    expect((await request(app).get('/')).body.limits[0].key.id).toBe('bob');
    expect(identify).toHaveBeenCalledTimes(2);
  });

  test.each([undefined, 'route'])(
    'a callback that rejects with %p does not skip the limit',
    async (reason) => {
      const app = express()
        .get('/', rateLimit({ ...perHour(1), by: () => Promise.reject(reason) }), ok)
        .use(ok);
      expect(await statuses(app, '/')).toEqual([500]);
    },
  );

  test('an error after the response has started frees the slot', async () => {
    const app = express().use(rateLimit({ algorithm: 'concurrency', limit: 1, lease: '1h' }));
    app.get('/broken', (_req, res) => {
      res.write('half');
      throw new Error('broken');
    });
    await expect(request(app.use(ok)).get('/broken')).rejects.toThrow();
    expect(await statuses(app, '/')).toEqual([200]);
  });

  test("next('route') is no failure, and an error handled inside a router is one", async () => {
    const router = express.Router();
    router.get('/skips', (_req, _res, next) => next('route'));
    router.get('/fails', (_req, _res, next) => next(new Error('wrong')));
    router.use((_error, req, res, _next) => ok(req, res));
    const app = express().use(rateLimit({ ...perHour(1), count: 'failures' }), router, ok);
    expect(await statuses(app, '/skips', '/skips', '/fails', '/skips')).toEqual([200, 200, 200, 429]);
  });

  test('a request that was answered before its turn takes no slot', async () => {
    const limit = rateLimit({ algorithm: 'concurrency', limit: 1, lease: '1h' });
    const passed = jest.fn();
    const app = express().use((req, res) => {
      res.sendStatus(503);
      limit(req, res, passed);
    });
    await request(app).get('/').expect(503);
    expect([passed.mock.calls, (await limit.limiter.peek('default', { ip: '127.0.0.1' })).remaining]).toEqual(
      [[], 1],
    );
  });

  test('a response that has started gets no headers and no error', async () => {
    const started = (_req, res, next) => (res.flushHeaders(), next());
    const app = express().use(started, rateLimit(perHour(1)), (_req, res) => res.end('handled'));
    expect([(await request(app).get('/')).text, (await request(app).get('/')).text]).toEqual(['handled', '']);
  });

  test('events carry the route pattern, never the URL', async () => {
    const limit = createRateLimit({ policies: { a: perHour(9), b: perHour(9) } });
    const routes: unknown[] = [];
    limit.limiter.on('allowed', ({ route }) => routes.push(route));
    const app = express()
      .use(limit('a', { routes: { 'GET /u/:name': 2 } }))
      .get('/u/:id', limit('b'), ok);
    await statuses(app, '/u/7', '/nope');
    expect(routes).toEqual(['/u/:name', '/u/:id', undefined]);
  });

  test('explain shows the hops and keys, and spends nothing', async () => {
    const limit = createRateLimit({
      trustProxy: 'loopback, private',
      identify: () => ({ user: 7, plan: 'gone' }),
      policies: {
        edge: { ...perHour(1), by: 'ip' },
        api: { by: 'user', plans: { free: perHour(1) }, defaultPlan: 'free' },
        login: { ...perHour(1), by: (req) => req.body.email },
      },
    });
    const server = express()
      .use(async (req, res) => res.json(await limit.explain(req)))
      .listen(0, '127.0.0.1');
    await once(server, 'listening');
    const { body } = await request(server).get('/').set('x-forwarded-for', '1.1.1.1, 192.0.2.1, 10.0.0.7');
    server.close();
    expect(body).toEqual({
      peer: '127.0.0.1',
      header: 'x-forwarded-for',
      hops: [
        { address: '127.0.0.1', trusted: true },
        { address: '10.0.0.7', trusted: true },
        { address: '192.0.2.1', trusted: false },
      ],
      address: '192.0.2.1',
      keys: [
        { policy: 'edge', key: { kind: 'ip', id: '192.0.2.1' } },
        { policy: 'api', plan: 'free', key: { kind: 'user', id: '7' } },
      ],
    });
    expect((await limit.limiter.peek('api', { user: 7 })).remaining).toBe(1);
  });
});
