import { parseList } from 'structured-headers';
import { signIn, withApi, type Start } from '../harness';

/** A field as an independent RFC 9651 parser reads it. */
const parsed = (field: any) =>
  parseList(field).map(([name, parameters]) => [name, Object.fromEntries(parameters)]);
const ours = (headers: object) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => /ratelimit/.test(name)));

const API = { limit: 100, capacity: 20 };
const TWO_STAGES = {
  policies: {
    day: { limit: 2, window: '1d', algorithm: 'sliding-log' as const },
    quarter: { limit: 15, window: '15m' },
  },
  edge: 'day',
  defaults: 'quarter',
};

export function responses(start: Start) {
  test.each([
    [undefined, { 'ratelimit-policy': '"api";q=100;w=60', ratelimit: '"api";r=19;t=1' }],
    ['ietf-12', { 'ratelimit-policy': '"api";q=100;w=60', ratelimit: '"api";a=19;w=1;c=1' }],
    [
      ['ietf', 'ietf-12'],
      { 'ratelimit-policy': '"api";q=100;w=60', ratelimit: '"api";r=19;t=1;a=19;w=1;c=1' },
    ],
    [
      'split',
      {
        'ratelimit-policy': '100;w=60',
        'ratelimit-limit': '100',
        'ratelimit-remaining': '19',
        'ratelimit-reset': '1',
      },
    ],
    [false, {}],
  ])('headers: %j', async (headers: any, expected) => {
    const app = await start(withApi(API, { headers }));
    expect(ours((await app.send()).headers)).toEqual(expected);
  });

  test('lists the limits of all stages, tightest first, and gives the tightest in single values', async () => {
    const app = await start({ ...TWO_STAGES, headers: ['ietf', 'split', 'legacy'] });
    const before = Date.now() / 1000;
    const { headers } = await app.send();
    expect(parsed(headers['ratelimit-policy'])).toEqual([
      ['day', { q: 2, w: 86_400 }],
      ['quarter', { q: 15, w: 900 }],
    ]);
    expect(parsed(headers.ratelimit)).toEqual([
      ['day', { r: 1, t: 86_400 }],
      ['quarter', { r: 14, t: 60 }],
    ]);
    expect(headers).toMatchObject({
      'ratelimit-remaining': '1',
      'x-ratelimit-limit': '2',
      'x-ratelimit-remaining': '1',
    });
    expect(Number(headers['x-ratelimit-reset']) - 86_400).toBeGreaterThanOrEqual(before);
    expect(Number(headers['x-ratelimit-reset']) - 86_400).toBeLessThanOrEqual(Date.now() / 1000 + 1);
  });

  test('every kind of limit and name makes fields that parse', async () => {
    const policies: any = {
      'a "b" \\ c, d;e': { limit: 3, window: '1m' },
      fast: { limit: 5, window: '500ms' },
      slots: { algorithm: 'concurrency', limit: 7 },
      month: { limit: 1e9, window: 'calendar-month' },
      huge: { limit: 1e12, window: '1ms' },
      shed: { algorithm: 'adaptive' },
    };
    const { headers } = await (
      await start({ policies, defaults: Object.keys(policies), headers: ['ietf', 'ietf-12'] })
    ).send();
    expect(parsed(headers['ratelimit-policy'])).toEqual([
      ['a "b" \\ c, d;e', { q: 3, w: 60 }],
      ['fast', { q: 10, w: 1 }],
      ['slots', { q: 7, qu: 'concurrent-requests' }],
      ['month', { q: 1e9, w: 2_592_000 }],
      ['huge', { q: 999_999_999_999_999, w: 1 }],
    ]);
    expect(parsed(headers.ratelimit)[2]).toEqual(['slots', { r: 6, a: 6, c: 1 }]);
  });

  test("follows each client's plan and overrides, and sends nothing for an unlimited one", async () => {
    const identify = ({ user }) => ({
      user: user.id,
      plan: user.plan,
      overrides: user.id === 'vip' ? { api: { limit: 9 } } : {},
    });
    const plans = {
      plans: { free: { limit: 2 }, pro: { limit: 5 }, partner: 'unlimited' },
      defaultPlan: 'free',
    };
    const app = await start(withApi({ by: 'user', ...plans }, { authenticate: signIn, identify }));
    const told = [];
    for (const [user, plan] of [
      ['a', 'free'],
      ['b', 'pro'],
      ['vip', 'pro'],
      ['b', 'pro'],
      ['c', 'partner'],
    ]) {
      told.push((await app.send('GET /', { 'x-user': user, 'x-plan': plan })).headers['ratelimit-policy']);
    }
    expect(told).toEqual([...[2, 5, 9, 5].map((quota) => `"api";q=${quota};w=60`), undefined]);
  });

  test('shows the soft warning from warnAt on', async () => {
    const app = await start(withApi({ limit: 5 }));
    const warnings = [];
    for (let count = 0; count < 5; count++) warnings.push((await app.send()).headers['ratelimit-warning']);
    expect(warnings).toEqual([undefined, undefined, undefined, '"api"', '"api"']);
  });

  test("keeps its headers on the app's own errors", async () => {
    const app = await start(
      withApi(API, { app: [{ route: 'GET /', handle: () => Promise.reject(new Error('broken')) }] }),
    );
    expect(await app.send()).toMatchObject({ status: 500, headers: { ratelimit: '"api";r=19;t=1' } });
  });
}
