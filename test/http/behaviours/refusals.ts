import { redisStore } from '@weirgate/core/redis';
import { startRedis } from '../../support/redis';
import { CORS_ORIGIN } from '../apps/types';
import { holding, STORES, until, withApi, type Start } from '../harness';

const REGISTRY = 'https://iana.org/assignments/http-problem-types#';

export function refusals(start: Start) {
  describe.each(STORES)('on %s', (store) => {
    test("a refusal is a problem, with the wait in whole seconds and earlier middleware's headers", async () => {
      const app = await start(withApi({}), store);
      await app.send();
      app.clock.advance(2500);
      const { status, headers, body } = await app.send();
      expect(status).toBe(429);
      expect(headers).toMatchObject({
        'retry-after': '58',
        ratelimit: '"api";r=0;t=58',
        'content-type': 'application/problem+json',
        'cache-control': 'no-store',
        'access-control-allow-origin': CORS_ORIGIN,
      });
      expect(body).toEqual({
        type: 'about:blank',
        title: 'Too Many Requests',
        status: 429,
        detail: 'The rate limit is reached.',
        reason: 'rate',
        'violated-policies': ['api'],
        'retry-after': 58,
      });
      app.clock.advance(57_499);
      expect((await app.send('HEAD /')).headers['retry-after']).toBe('1');
      app.clock.advance(1);
      expect(await app.status()).toBe(200);
    });

    test('names every violated policy and waits for the longest', async () => {
      const policies = {
        minute: { limit: 1, window: '1m' },
        day: { limit: 1, window: 'calendar-day' },
        roomy: { limit: 9, window: '1m' },
      };
      const app = await start({ policies, defaults: Object.keys(policies) }, store);
      await app.send();
      const { headers, body } = await app.send();
      expect([headers['retry-after'], headers.ratelimit]).toEqual([
        '43200',
        '"day";r=0;t=43200, "minute";r=0;t=60, "roomy";r=8;t=7',
      ]);
      expect(body).toMatchObject({
        type: `${REGISTRY}quota-exceeded`,
        reason: 'quota',
        'violated-policies': ['day', 'minute'],
      });
    });

    test('a lockout has its own type, and a client that obeys Retry-After gets in', async () => {
      const app = await start(withApi({ lockout: { base: '5m' } }), store);
      await app.send();
      const { headers, body } = await app.send();
      expect([headers['retry-after'], body.type, body.reason]).toEqual([
        '300',
        `${REGISTRY}abnormal-usage-detected`,
        'lockout',
      ]);
      app.clock.advance(300_000);
      expect(await app.status()).toBe(200);
    });

    test('a block tells its end, unless it has none', async () => {
      const app = await start(withApi({}), store);
      await app.limiter.block('api', { ip: '127.0.0.1' }, '10m');
      expect(await app.send()).toMatchObject({
        status: 429,
        headers: { 'retry-after': '600' },
        body: { reason: 'blocked' },
      });
      await app.limiter.block('api', { ip: '127.0.0.1' }, 'forever');
      const { status, headers } = await app.send();
      expect([status, headers['retry-after']]).toEqual([429, undefined]);
    });
  });

  test('limit: 0 refuses everything', async () => {
    expect(await (await start(withApi({ limit: 0 }))).statuses(2)).toEqual([429, 429]);
  });

  test('with Redis down, a closed policy answers 503, the others go on, and probes pass', async () => {
    const redis = await startRedis();
    const rate = { limit: 2, window: '1h' };
    const app = await start({
      store: redisStore(redis.url, { timeout: '20s' }),
      policies: {
        closed: { ...rate, onStoreFailure: 'closed' },
        open: { ...rate, onStoreFailure: 'open' },
        local: rate,
      },
      app: [
        ...['closed', 'open', 'local'].map((limit) => ({ route: `GET /${limit}`, limit })),
        { route: 'GET /healthz' },
      ],
    });
    expect(await app.status('GET /closed')).toBe(200);
    await redis.stop();
    const { status, headers, body } = await app.send('GET /closed');
    expect([status, body.reason, body.type]).toEqual([
      503,
      'store-unavailable',
      `${REGISTRY}temporary-reduced-capacity`,
    ]);
    expect(Number(headers['retry-after'])).toBeGreaterThanOrEqual(1);
    expect(await app.statuses(3, 'GET /open')).toEqual([200, 200, 200]);
    expect(await app.statuses(3, 'GET /local')).toEqual([200, 200, 429]);
    expect(await app.status('GET /healthz')).toBe(200);
  });

  test('an adaptive policy sheds by priority, with 503 and no RateLimit item', async () => {
    const { held, handle } = holding();
    const app = await start({
      policies: { shed: { algorithm: 'adaptive', floor: 10, ceiling: 10 } },
      app: [
        { route: 'GET /low', limit: 'shed', priority: 'low' },
        { route: 'GET /critical', limit: 'shed', priority: 'critical', handle },
      ],
    });
    const replies = Array.from({ length: 9 }, () => app.send('GET /critical'));
    await until(() => held.length === 9);
    const { status, headers, body } = await app.send('GET /low');
    expect([status, headers.ratelimit, body.reason, body['violated-policies']]).toEqual([
      503,
      undefined,
      'overloaded',
      ['shed'],
    ]);
    expect(Number(headers['retry-after'])).toBeGreaterThanOrEqual(1);
    replies.push(app.send('GET /critical'));
    await until(() => held.length === 10);
    for (const { finish } of held) finish();
    await Promise.all(replies);
    expect(await app.status('GET /low')).toBe(200);
  });

  test('onRefused can answer instead, or only watch', async () => {
    const onRefused = async (request, response, decision) => {
      if (request.headers['x-custom']) await response.status(418).send({ wait: decision.retryAfterMs });
    };
    const app = await start(withApi({}, { onRefused }));
    await app.send();
    expect(await app.send('GET /', { 'x-custom': '1' })).toMatchObject({
      status: 418,
      headers: { 'retry-after': '60' },
      body: { wait: 60_000 },
    });
    expect(await app.send()).toMatchObject({ status: 429, body: { reason: 'rate' } });
    expect(app.errors).toEqual([]);
  });

  test('a solved CAPTCHA resets the key, and the attempt that carried it goes through', async () => {
    const app = await start({
      policies: {
        login: {
          algorithm: 'sliding-log',
          limit: 2,
          window: '15m',
          by: ({ body }) => body.email,
          count: 'failures',
          lockout: { base: '1h' },
        },
      },
      app: [{ route: 'POST /login', limit: 'login', handle: () => 401 }],
      async onRefused(request, response, decision) {
        const refusing = decision.limits.filter(({ allowed, shadow }) => !allowed && !shadow);
        if (
          !refusing.every(
            ({ policy, reason }) => policy === 'login' && (reason === 'rate' || reason === 'lockout'),
          )
        )
          return;
        if (request.body.captcha !== 'solved') return response.send({ captchaRequired: true });
        for (const { policy, key } of refusing) await app.limiter.reset(policy, key);
        return 'allow';
      },
    });
    const attempt = { email: 'ann@example.com' };
    expect(await app.statuses(2, 'POST /login', {}, attempt)).toEqual([401, 401]);
    expect(await app.send('POST /login', {}, { ...attempt, captcha: 'wrong' })).toMatchObject({
      status: 429,
      body: { captchaRequired: true },
    });
    const { status, headers } = await app.send('POST /login', {}, { ...attempt, captcha: 'solved' });
    expect([status, headers['retry-after'], headers.ratelimit]).toEqual([401, undefined, undefined]);
    expect(await app.statuses(3, 'POST /login', {}, attempt)).toEqual([401, 401, 429]);
    await app.limiter.block('login', attempt.email, '1d');
    expect((await app.send('POST /login', {}, { ...attempt, captcha: 'solved' })).body.reason).toBe(
      'blocked',
    );
  });
}
