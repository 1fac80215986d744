import { signIn, STORES, type Start } from '../harness';

const perMinute = (limit: number) => ({ limit, window: '1m' });

export function stages(start: Start) {
  test('the edge counts requests that match no route', async () => {
    const app = await start({ policies: { edge: perMinute(2) }, edge: 'edge' });
    expect(await app.statuses(3, 'GET /nope')).toEqual([404, 404, 429]);
  });

  test('routes that name one policy share its budget', async () => {
    const routes = ['POST /otp/send', 'POST /otp/resend'].map((route) => ({ route, limit: 'otp' }));
    const app = await start({ policies: { otp: perMinute(3) }, app: routes });
    expect([await app.statuses(2, 'POST /otp/send'), await app.statuses(2, 'POST /otp/resend')]).toEqual([
      [200, 200],
      [200, 429],
    ]);
  });

  describe.each(STORES)('on %s', (store) => {
    test('one stage charges all or none, and an earlier stage keeps its charge', async () => {
      const app = await start(
        {
          policies: { edge: perMinute(100), second: { limit: 3, window: '1s' }, minute: perMinute(100) },
          edge: 'edge',
          defaults: ['second', 'minute'],
        },
        store,
      );
      const statuses = await Promise.all(Array.from({ length: 10 }, () => app.status()));
      expect(statuses.filter((status) => status === 200)).toHaveLength(3);
      expect([await app.remaining('minute'), await app.remaining('edge')]).toEqual([97, 90]);
    });

    const twice = (cost: number, handle?) => ({
      policies: { api: perMinute(10) },
      edge: 'api',
      app: [{ route: 'GET /', limit: 'api', cost, handle }],
    });

    test.each([
      [0, 9],
      [1, 9],
      [4, 6],
    ])('a later stage at cost %i pays only the difference', async (cost, left) => {
      const app = await start(twice(cost), store);
      expect((await app.send()).headers.ratelimit).toBe(`"api";r=${left};t=${(10 - left) * 6}`);
      expect(await app.remaining('api')).toBe(left);
    });

    test('a client that obeys Retry-After can pay every stage again', async () => {
      const app = await start(twice(6), store);
      await app.send();
      const { status, headers } = await app.send();
      expect([status, headers['retry-after'], headers.ratelimit]).toEqual([429, '18', '"api";r=3;t=18']);
      app.clock.advance(18_000);
      expect(await app.status()).toBe(200);
    });

    test('Retry-After covers an earlier stage that this request used up', async () => {
      const app = await start(
        {
          policies: { edge: { limit: 2, window: '1h', algorithm: 'sliding-log' }, api: perMinute(1) },
          edge: 'edge',
          defaults: 'api',
        },
        store,
      );
      await app.send();
      const { headers, body } = await app.send();
      expect([headers['retry-after'], body['violated-policies']]).toEqual(['3600', ['api']]);
    });

    test('a total that can never fit is too costly, though the difference would', async () => {
      expect((await (await start(twice(11), store)).send()).body.reason).toBe('too-costly');
    });

    test.each([
      [9, 1],
      [2, 8],
      [0, 10],
    ])('settling at %i replaces what all stages paid', async (cost, left) => {
      const app = await start(
        twice(4, (request) => request.rateLimit.settle(cost)),
        store,
      );
      expect([await app.status(), await app.remaining('api')]).toEqual([200, left]);
    });

    test('settle leaves the edge alone unless it is named, and looks past a stage of slots', async () => {
      const app = await start(
        {
          policies: {
            edge: perMinute(100),
            tokens: perMinute(100),
            slots: { algorithm: 'concurrency', limit: 1 },
          },
          edge: 'edge',
          defaults: 'tokens',
          app: [
            { route: 'GET /', limit: 'slots', handle: (request) => request.rateLimit.settle(30) },
            { route: 'GET /named', handle: (request) => request.rateLimit.settle({ edge: 10 }) },
            { route: 'GET /refund', handle: (request) => request.rateLimit.refund() },
            { route: 'GET /typo', handle: (request) => request.rateLimit.settle({ token: 1 }) },
          ],
        },
        store,
      );
      for (const path of ['/', '/named', '/refund']) expect(await app.status(`GET ${path}`)).toBe(200);
      expect([await app.remaining('edge'), await app.remaining('tokens')]).toEqual([88, 69]);
      expect(await app.status('GET /typo')).toBe(500);
      expect(app.errors[0].message).toMatch(/Did you mean "tokens"/);
    });
  });

  test('one policy under two keys is paid twice and reported once', async () => {
    const app = await start({
      policies: { api: { ...perMinute(10), by: 'user' } },
      edge: 'api',
      defaults: 'api',
      authenticate: signIn,
    });
    expect((await app.send('GET /', { 'x-user': 'ann' })).headers.ratelimit).toBe('"api";r=9;t=6');
    expect([await app.remaining('api'), await app.remaining('api', { user: 'ann' })]).toEqual([9, 9]);
  });

  test('a shadow policy counts, and never refuses, delays, fails or shows', async () => {
    const shadow = { ...perMinute(1), mode: 'shadow' as const };
    const app = await start({
      policies: {
        api: perMinute(10),
        trial: shadow,
        paced: { ...shadow, algorithm: 'leaky-bucket', maxWait: '1h' },
        broken: { ...shadow, by: (request) => request.missing.id },
        mispriced: shadow,
        off: { ...perMinute(0), mode: 'off', by: (request) => request.missing.id },
      },
      app: [
        {
          route: 'GET /',
          limit: ['api', 'trial', 'paced', 'broken', 'mispriced', 'off'],
          cost: { mispriced: () => 'many' },
        },
      ],
    });
    const wouldRefuse: string[] = [];
    app.limiter.on('would-refuse', ({ policy }) => wouldRefuse.push(policy));
    await app.send();
    const { status, headers } = await app.send();
    expect([status, headers.ratelimit, headers['ratelimit-warning']]).toEqual([
      200,
      '"api";r=8;t=12',
      undefined,
    ]);
    expect(wouldRefuse).toEqual(['trial']);
    expect(app.warnings).toEqual(['WEIRGATE_SHADOW_FAILED', 'WEIRGATE_SHADOW_FAILED']);
  });

  test('a running app follows an update and a switch of mode', async () => {
    const app = await start({ policies: { api: perMinute(1) }, defaults: 'api' });
    await app.send();
    app.limiter.update({ api: perMinute(5) });
    expect((await app.send()).headers['ratelimit-policy']).toBe('"api";q=5;w=60');
    await app.limiter.setMode('api', 'off');
    expect((await app.send()).headers['ratelimit-policy']).toBeUndefined();
  });
}
