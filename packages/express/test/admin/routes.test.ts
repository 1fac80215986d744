import express from 'express';
import express4 from 'express4';
import { startApp, stopAll } from './app';

afterEach(stopAll);

const policies = {
  edge: { limit: 100, window: '1h', by: 'ip' },
  api: { by: 'user', window: '1h', defaultPlan: 'free', plans: { free: { limit: 2 }, top: 'unlimited' } },
  everyone: { limit: 1000, window: '1h', by: 'global' },
  shed: { algorithm: 'adaptive', limit: 50 },
};

describe.each([
  ['Express 5', express],
  ['Express 4', express4],
])('on %s', (_, framework) => {
  test.each([
    ['no body parser', []],
    ['a JSON parser', [framework.json()]],
    ['a form parser', [framework.urlencoded({ extended: false })]],
    ['a raw parser', [framework.raw({ type: '*/*' })]],
  ])('blocks and unblocks a user, behind %s', async (_, before) => {
    const { post, visit } = await startApp({ framework, before, policies });
    const { body } = await post('/block', { user: 7, duration: '10m' }).expect(200);
    expect(body.changed).toEqual([{ policy: 'api', key: { kind: 'user', id: '7' } }]);
    expect([await visit({ user: '7', plan: 'top' }), await visit({ user: '8' })]).toEqual([[429], [200]]);
    await post('/unblock', { user: '7' }).expect(200);
    expect(await visit({ user: '7' })).toEqual([200]);
  });

  test('serves the page with and without a slash, and leaves other paths to the app', async () => {
    const { get } = await startApp({ framework });
    for (const path of ['', '/']) await get(path).expect('content-type', /html/).expect(200);
    await get('/users').expect(200, 'app');
  });
});

test('lists policies, their plans and their modes', async () => {
  const { get } = await startApp({ policies });
  const { body } = await get('/policies').expect(200).expect('cache-control', 'no-store');
  expect(body.policies.map(({ name }) => name)).toEqual(Object.keys(policies));
  expect(body.policies[1]).toMatchObject({
    algorithm: 'token-bucket',
    by: ['user'],
    mode: 'enforce',
    switched: false,
    limits: [
      { plan: 'free', limit: 2, windowMs: 3_600_000 },
      { plan: 'top', limit: null },
    ],
  });
});

test('looks at a client without spending, and resets it', async () => {
  const { get, post, visit } = await startApp({ policies });
  await visit({ user: 'ann' });
  for (let i = 0; i < 3; i++) {
    expect((await get('/client?user=ann')).body.limits).toMatchObject([
      { policy: 'api', plan: 'free', remaining: 1, allowed: true },
      { policy: 'api', plan: 'top', remaining: null },
    ]);
  }
  expect(await visit({ user: 'ann' }, 2)).toEqual([200, 429]);
  expect((await get('/client?user=ann&plan=free')).body.limits).toMatchObject([
    { allowed: false, reason: 'rate' },
  ]);
  await post('/reset', { user: 'ann' }).expect(200);
  expect(await visit({ user: 'ann' }, 3)).toEqual([200, 200, 429]);
});

test('blocks an address in any spelling, IPv6 by its group, and never through a global policy', async () => {
  const { post, visit } = await startApp({ policies });
  const { body } = await post('/block', { ip: '::ffff:198.51.100.7', duration: 'forever' });
  expect(body.changed).toEqual([
    { policy: 'edge', key: { kind: 'ip', id: '198.51.100.7' } },
    { policy: 'api', key: { kind: 'ip', id: '198.51.100.7' }, warning: expect.stringContaining('has user') },
  ]);
  await post('/block', { ip: '2001:db8:0:1::1', duration: '1h' }).expect(200);
  const statuses = ['198.51.100.7', '2001:db8:0:2::9', '198.51.100.8'].map((ip) => visit({ ip, user: ip }));
  expect(await Promise.all(statuses)).toEqual([[429], [429], [200]]);
});

test('blocks an API key by its id', async () => {
  const apiKey = { header: 'x-forwarded-for', verify: (secret) => ({ id: `id-of-${secret}` }) };
  const { post, visit } = await startApp({
    apiKey,
    policies: { api: { limit: 9, window: '1h', by: 'client' } },
  });
  await post('/block', { apiKey: 'id-of-192.0.2.1', duration: '1h' }).expect(200);
  expect([await visit({ ip: '192.0.2.1' }), await visit({ ip: '192.0.2.2' })]).toEqual([[429], [200]]);
});

test("reaches a function's key by its text or as it was reported, and never shows the text", async () => {
  const login = { limit: 1, window: '1h', by: (req) => req.query.account };
  const { get, post, visit, logger } = await startApp({ policies: { login } });
  const account = 'ann@example.com';
  await visit({ account }, 3);
  const { text, body } = await get('/top');
  expect(body.refused).toMatchObject([{ policy: 'login', kind: 'hashed', count: 2 }]);

  await post('/reset', { key: account }).expect(200);
  expect(await visit({ account })).toEqual([200]);
  const { policy, kind, id } = body.refused[0];
  await post('/block', { policy, kind, id, duration: '1h' }).expect(200);
  expect((await get(`/client?key=${account}`)).body.limits).toMatchObject([{ reason: 'blocked' }]);
  expect(text + JSON.stringify(logger.info.mock.calls)).not.toContain(account);
});

test('a reported IPv6 group can be blocked as it stands', async () => {
  const { get, post, visit } = await startApp();
  await visit({ ip: '2001:db8:0:1::1' }, 4);
  const [{ kind, id }] = (await get('/top')).body.refused;
  await post('/block', { kind, id, duration: '1h' }).expect(200);
  expect((await get('/client?ip=2001:db8:0:3::3')).body.limits).toMatchObject([{ reason: 'blocked' }]);
});

test('switches a policy to shadow, off and back, and logs each change', async () => {
  const { get, post, visit, logger } = await startApp();
  await post('/mode', { policy: 'api', mode: 'shadow' }).expect({
    policy: 'api',
    mode: 'shadow',
    switched: true,
    before: 'enforce',
  });
  expect(await visit({ user: 'ann' }, 5)).toEqual([200, 200, 200, 200, 200]);
  expect((await get('/top?policy=api')).body).toMatchObject({
    refused: [],
    wouldRefuse: [{ id: 'ann', count: 2 }],
  });

  await post('/mode', { policy: 'api', mode: 'off' }).expect(200);
  const { body } = await post('/block', { user: 'bob', duration: '1h' });
  expect(body.changed[0].warning).toContain('refuses nobody');
  expect(await visit({ user: 'bob' })).toEqual([200]);

  await post('/mode', { policy: 'api', mode: 'configured' }).expect(200);
  expect(await visit({ user: 'bob' })).toEqual([429]);
  expect(logger.info.mock.calls.map(([{ code }]) => code)).toEqual(Array(4).fill('WEIRGATE_ADMIN_CHANGE'));
});

test("explains this request's address and keys", async () => {
  const { get } = await startApp();
  const { body } = await get('/explain?user=ann').set('x-forwarded-for', '203.0.113.1, 198.51.100.9');
  expect(body).toMatchObject({
    address: '198.51.100.9',
    hops: [
      { address: '127.0.0.1', trusted: true },
      { address: '198.51.100.9', trusted: false },
    ],
    keys: [{ policy: 'api', key: { kind: 'user', id: 'ann' } }],
  });
});

test('a mistake is answered with its cause, and changes nothing', async () => {
  const { get, post, logger } = await startApp({ policies });
  const json = (text) => post('/reset').type('json').send(text);
  const mistakes = [
    [post('/block', { user: 7 }), 400, 'duration: this option is required'],
    [post('/block', { user: 7, duration: 600 }), 400, 'has no unit'],
    [post('/block', { ip: '10.0.0.0/8', duration: '1h' }), 400, 'is a range'],
    [post('/block', { ip: 'nobody', duration: '1h' }), 400, 'WEIRGATE_BAD_KEY'],
    [post('/block', { kind: 'global', id: 'all', duration: '1h' }), 400, 'everyone'],
    [post('/reset', { usr: 7 }), 400, 'Did you mean "user"?'],
    [post('/reset', {}), 400, 'Name the client'],
    [post('/reset', { user: 7, ip: '192.0.2.1' }), 400, 'Name the client'],
    [post('/reset', { tenant: 7 }), 400, 'No policy counts by tenant'],
    [post('/reset', { user: 7, policy: 'apu' }), 404, 'Did you mean "api"?'],
    [post('/reset', { user: 7, policy: 'shed' }), 400, 'adaptive'],
    [post('/mode', { policy: 'api', mode: 'on' }), 400, "'shadow'"],
    [json('{"user": 1234567890123456789}'), 400, 'in quotes'],
    [json('{user: 7}'), 400, 'not valid JSON'],
    [json(`{"user": "${'x'.repeat(20_000)}"}`), 413, 'larger than'],
    [get('/client?user=1&user=2'), 400, 'twice'],
    [get('/client?user=1&plan=fre'), 400, 'Did you mean "free"?'],
    [get('/top?policy=apu'), 404, 'Did you mean "api"?'],
  ] as const;
  for (const [call, status, detail] of mistakes) {
    const { body } = await call.expect('content-type', /problem\+json/);
    expect(body).toMatchObject({ status, detail: expect.stringContaining(detail) });
  }
  expect(logger.info).not.toHaveBeenCalled();
});
