import { signIn, STORES, withApi, type Start } from '../harness';

const PLANS = { plans: { free: { limit: 1 }, pro: { limit: 3 }, partner: 'unlimited' }, defaultPlan: 'free' };
const KEYS = { 'secret-1': { id: 'k1', plan: 'pro' }, 'secret-2': { id: 'k2' }, 'no-id': true };
const apiKey = { verify: async (secret: string) => KEYS[secret] };
const as = (user: string, plan = '') => ({ 'x-user': user, 'x-plan': plan });

export function callers(start: Start) {
  test.each([
    [{ user: { id: 7, plan: 'pro' } }],
    [{ user: { sub: '7', plan: 'pro' } }],
    [{ user: { userId: 7, plan: 'pro' } }],
    [{ auth: { sub: '7', plan: 'pro' } }],
    [{ auth: { payload: { sub: '7', plan: 'pro' } } }],
    [{ user: { id: { toString: () => '7' }, plan: 'pro' } }],
  ])('finds the user and plan in %j', async (left) => {
    const app = await start(
      withApi({ by: 'user', ...PLANS }, { authenticate: (request) => Object.assign(request, left) }),
    );
    expect(await app.statuses(4)).toEqual([200, 200, 200, 429]);
    await app.limiter.reset('api', { user: 7 });
    expect(await app.status()).toBe(200);
  });

  test.each(STORES)('gives each user and plan a bucket on %s', async (store) => {
    const app = await start(withApi({ by: 'user', ...PLANS }, { authenticate: signIn }), store);
    expect(await app.statuses(2, 'GET /', as('ann'))).toEqual([200, 429]);
    expect(await app.status('GET /', as('ann', 'constructor'))).toBe(429);
    expect(await app.statuses(4, 'GET /', as('ann', 'pro'))).toEqual([200, 200, 200, 429]);
    expect(await app.statuses(5, 'GET /', as('bob', 'partner'))).toEqual([200, 200, 200, 200, 200]);
    expect(await app.status('GET /', as('127.0.0.1'))).toBe(200);
    expect(await app.statuses(2)).toEqual([200, 429]);
  });

  test('counts strangers by address, not together', async () => {
    const app = await start(withApi({ by: 'user' }, { trustProxy: 1 }));
    expect(await app.statuses(2, 'GET /', { 'x-forwarded-for': '192.0.2.1' })).toEqual([200, 429]);
    expect(await app.status('GET /', { 'x-forwarded-for': '192.0.2.2' })).toBe(200);
  });

  test('gives a bucket only to a verified key, and never lets its secret out', async () => {
    const app = await start(withApi({ by: 'client', ...PLANS }, { apiKey }));
    const events: unknown[] = [];
    app.limiter.on('allowed', (event) => events.push(event));
    expect(await app.status('GET /', { 'x-api-key': 'invented-1' })).toBe(200);
    for (const invented of ['invented-2', 'k1', 'no-id'])
      expect(await app.status('GET /', { 'x-api-key': invented })).toBe(429);
    expect(await app.statuses(4, 'GET /', { 'x-api-key': 'secret-1' })).toEqual([200, 200, 200, 429]);
    expect(await app.statuses(2, 'GET /', { 'x-api-key': 'secret-2' })).toEqual([200, 429]);
    expect(JSON.stringify(events)).toMatch(/"k1"/);
    expect(JSON.stringify(events)).not.toMatch(/secret|invented/);
  });

  test('reads a bearer token from Authorization', async () => {
    const app = await start(
      withApi({ by: 'apiKey', ...PLANS }, { apiKey: { ...apiKey, header: 'Authorization' } }),
    );
    expect((await app.send('GET /', { authorization: 'Bearer secret-1' })).headers.ratelimit).toMatch(/r=2;/);
  });

  test("a user does not take the plan of a key they hold; a key without a plan takes its user's", async () => {
    const byUser = await start(withApi({ by: 'user', ...PLANS }, { apiKey, authenticate: signIn }));
    expect(await byUser.statuses(2, 'GET /', { ...as('ann'), 'x-api-key': 'secret-1' })).toEqual([200, 429]);
    const byKey = await start(withApi({ by: 'client', ...PLANS }, { apiKey, authenticate: signIn }));
    expect(await byKey.statuses(4, 'GET /', { ...as('ann', 'pro'), 'x-api-key': 'secret-2' })).toEqual([
      200, 200, 200, 429,
    ]);
  });

  test("takes a tenant and a customer's own numbers from an async identify", async () => {
    const overrides = { big: { api: { limit: 2 } }, ours: { api: 'unlimited' } };
    const identify = async ({ headers }) => ({
      tenant: headers['x-tenant'],
      overrides: overrides[headers['x-tenant']],
    });
    const app = await start(withApi({ by: 'tenant' }, { identify }));
    expect(await app.statuses(2, 'GET /', { 'x-tenant': 'small' })).toEqual([200, 429]);
    expect(await app.statuses(3, 'GET /', { 'x-tenant': 'big' })).toEqual([200, 200, 429]);
    expect(await app.statuses(3, 'GET /', { 'x-tenant': 'ours' })).toEqual([200, 200, 200]);
  });

  test('hashes what a function returns, where reset finds it, and hands it the address', async () => {
    const by = jest.fn(async ({ headers }, _address) => headers['x-account']);
    const app = await start(withApi({ by: [by, 'global'] }));
    const keys: unknown[] = [];
    app.limiter.on('allowed', ({ key }) => keys.push(key.kind));
    expect(await app.statuses(2, 'GET /', { 'x-account': 'alice' })).toEqual([200, 429]);
    await app.limiter.reset('api', 'alice');
    expect([await app.status('GET /', { 'x-account': 'alice' }), await app.status()]).toEqual([200, 200]);
    expect(keys).toEqual(['hashed', 'hashed', 'global']);
    expect(by.mock.calls[0][1]).toBe('127.0.0.1');
  });

  test('a bad identity falls back to the address, with one warning', async () => {
    const bad = [
      {},
      ['a'],
      ['b'],
      NaN,
      Infinity,
      true,
      '',
      () => 1,
      Symbol('a'),
      Object.create(null),
      { toString: 'x' },
    ];
    const queue = [...bad];
    const app = await start(
      withApi({ by: 'user', limit: bad.length - 1 }, { identify: () => ({ user: queue.shift() }) }),
    );
    expect(await app.statuses(bad.length)).toEqual([...Array(bad.length - 1).fill(200), 429]);
    expect(app.warnings).toEqual(['WEIRGATE_BAD_IDENTITY']);
  });

  test('tells long identities apart', async () => {
    const app = await start(withApi({ by: 'user' }, { authenticate: signIn }));
    expect(await app.statuses(2, 'GET /', as(`${'a'.repeat(5000)}1`))).toEqual([200, 429]);
    expect(await app.status('GET /', as(`${'a'.repeat(5000)}2`))).toBe(200);
  });

  test('asks identify and verify only when a policy needs them, and once', async () => {
    const identify = jest.fn(() => ({ user: 'ann' }));
    const verify = jest.fn(apiKey.verify);
    const rate = { limit: 9, window: '1m' };
    const app = await start({
      policies: {
        edge: { ...rate, by: 'ip' },
        a: { ...rate, by: 'client' },
        b: { ...rate, by: 'client' },
      },
      edge: 'edge',
      app: [{ route: 'GET /' }, { route: 'GET /a', limit: ['a', 'b'] }],
      identify,
      apiKey: { verify },
    });
    const calls = () => [identify.mock.calls.length, verify.mock.calls.length];
    await app.send('GET /', { 'x-api-key': 'secret-1' });
    expect(calls()).toEqual([0, 0]);
    await app.send('GET /a', { 'x-api-key': 'secret-1' });
    expect(calls()).toEqual([0, 1]);
    await app.send('GET /a', { 'x-api-key': 'invented' });
    expect(calls()).toEqual([1, 2]);
  });

  test('a stage after authentication sees the user, though an earlier one saw none', async () => {
    const app = await start({
      policies: {
        edge: { limit: 9, window: '1m', by: 'tenant' },
        api: { limit: 1, window: '1m', by: 'user' },
      },
      edge: 'edge',
      defaults: 'api',
      authenticate: (request) => (request.account = request.headers['x-user']),
      identify: async (request) => ({ tenant: 'acme', user: request.account }),
    });
    expect(await app.statuses(2, 'GET /', as('ann'))).toEqual([200, 429]);
    expect(await app.status('GET /', as('bob'))).toBe(200);
  });

  test('warns when a user policy never sees a user', async () => {
    const blind = await start(withApi({ by: 'user' }));
    const seeing = await start(withApi({ by: 'user' }, { authenticate: signIn }));
    await seeing.send('GET /', as('ann'));
    await Promise.all([blind.statuses(22), seeing.statuses(22)]);
    expect([blind.warnings, seeing.warnings]).toEqual([['WEIRGATE_IDENTITY_NEVER_SEEN'], []]);
  });

  const broken = new Error('broken');
  const throwing = () => {
    throw broken;
  };
  test.each([
    ['identify', withApi({ by: 'user' }, { identify: throwing })],
    ['verify', withApi({ by: 'apiKey' }, { apiKey: { verify: () => Promise.reject(broken) } })],
    ['by', withApi({ by: throwing })],
    ['exempt', withApi({}, { exempt: throwing })],
    ['cost', withApi({}, { routes: { 'GET /': throwing } })],
    ['onRefused', withApi({ limit: 0 }, { onRefused: throwing })],
  ])("an error in %s goes to the framework's error handling", async (_, spec) => {
    const handle = jest.fn();
    const app = await start({ ...spec, app: [{ route: 'GET /', handle }] });
    const { status, headers } = await app.send('GET /', { 'x-api-key': 'any' });
    expect([status, headers['retry-after'], app.errors, handle.mock.calls]).toEqual([
      500,
      undefined,
      [broken],
      [],
    ]);
  });
}
