import { signIn, withApi, type Start } from '../harness';

const HEALTH = ['/health', '/healthz', '/livez', '/readyz', '/health/live', '/health/ready'];
const closed = { policies: { edge: { limit: 0, window: '1m', by: 'user' as const } }, edge: 'edge' };

export function exemptions(start: Start) {
  test('health probes touch no resolver and no store', async () => {
    const identify = jest.fn();
    const app = await start({ ...closed, identify, app: HEALTH.map((path) => ({ route: `GET ${path}` })) });
    const decided = jest.fn();
    app.limiter.on('refused', decided);
    for (const line of [...HEALTH.map((path) => `GET ${path}`), 'HEAD /healthz', 'GET /healthz?full=1']) {
      const { status, headers } = await app.send(line);
      expect([line, status, headers.ratelimit]).toEqual([line, 200, undefined]);
    }
    expect([identify.mock.calls, decided.mock.calls]).toEqual([[], []]);
  });

  test('exemptions are narrow', async () => {
    const app = await start({ ...closed, exempt: ['GET /metrics', '/public/*'] });
    const lookAlikes = [
      '/healthz-admin',
      '/x?p=/healthz',
      '/healthz/x',
      '/x/healthz',
      '/healthz/../x',
      '/metrics2',
      '/METRICS',
    ];
    const escapes = ['/public/../x', '/public/%2e%2e/x', '/public/..%2Fx', '/publicity', '//public/x'];
    for (const line of [
      ...[...lookAlikes, ...escapes].map((path) => `GET ${path}`),
      'POST /healthz',
      'POST /metrics',
    ]) {
      expect([line, await app.status(line)]).toEqual([line, 429]);
    }
    for (const line of ['GET /metrics', 'HEAD /metrics/', 'POST /public/a/b.css']) {
      expect([line, await app.status(line)]).toEqual([line, 404]);
    }
  });

  test('healthChecks: false drops the defaults, and a predicate adds to them', async () => {
    const app = await start({
      ...closed,
      healthChecks: false,
      exempt: async ({ headers }) => headers['x-internal'] === '1',
    });
    expect([await app.status('GET /healthz'), await app.status('GET /', { 'x-internal': '1' })]).toEqual([
      429, 200,
    ]);
  });

  test.each(['GET /healthz', 'GET /:name'])('a limit placed on %s holds for /healthz', async (route) => {
    const app = await start({
      policies: { own: { limit: 1, window: '1m' } },
      app: [{ route, limit: 'own' }],
    });
    expect(await app.statuses(2, 'GET /healthz')).toEqual([200, 429]);
  });

  test('the handler of an exempt request can still use rateLimit', async () => {
    const handle = (request) => request.rateLimit.settle(5);
    const app = await start(withApi({}, { app: [{ route: 'GET /healthz', handle }] }));
    expect(await app.statuses(2, 'GET /healthz')).toEqual([200, 200]);
  });

  test('real preflights are exempt on request', async () => {
    const preflight = { origin: 'https://app.example', 'access-control-request-method': 'POST' };
    expect(await (await start(closed)).status('OPTIONS /', preflight)).toBe(429);
    const app = await start({ ...closed, exemptPreflights: true });
    expect(await app.status('OPTIONS /', preflight)).not.toBe(429);
    expect(await app.status('GET /', preflight)).toBe(429);
  });

  test('allow lifts limits and deny wins, by address before IPv6 is grouped', async () => {
    const app = await start({
      ...closed,
      trustProxy: 1,
      allow: ['192.0.2.0/24', { ip: '2001:db8::1' }],
      deny: ['192.0.2.66', '2001:db8::2/128'],
    });
    const expected = {
      '192.0.2.1': 200,
      '::ffff:192.0.2.66': 403,
      '192.0.3.1': 429,
      '2001:db8::1': 200,
      '2001:db8::2': 403,
      '2001:db8::3': 429,
    };
    for (const [ip, status] of Object.entries(expected)) {
      expect([ip, await app.status('GET /', { 'x-forwarded-for': ip })]).toEqual([ip, status]);
    }
    const { headers, body } = await app.send('GET /', { 'x-forwarded-for': '192.0.2.66' });
    expect([headers['content-type'], headers['retry-after']]).toEqual([
      'application/problem+json',
      undefined,
    ]);
    expect(body).toMatchObject({ status: 403, reason: 'denied' });
  });

  test('the lists take users and verified keys', async () => {
    const lists = {
      allow: [{ user: 7 }, { apiKey: 'good' }],
      deny: [{ user: 'mallory' }, { apiKey: 'leaked' }],
    };
    const verify = (secret: string) => secret.startsWith('secret-') && { id: secret.slice(7) };
    const app = await start(
      withApi({ limit: 0, by: 'user' }, { ...lists, authenticate: signIn, apiKey: { verify } }),
    );
    const cases: [Record<string, string>, number][] = [
      [{ 'x-user': '7' }, 200],
      [{ 'x-api-key': 'secret-good' }, 200],
      [{ 'x-api-key': 'good' }, 429],
      [{ 'x-user': 'good' }, 429],
      [{ 'x-user': 'mallory', 'x-api-key': 'secret-good' }, 403],
      [{ 'x-user': '7', 'x-api-key': 'secret-leaked' }, 403],
    ];
    for (const [headers, status] of cases)
      expect([headers, await app.status('GET /', headers)]).toEqual([headers, status]);
  });
}
