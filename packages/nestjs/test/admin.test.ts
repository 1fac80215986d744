import { Controller, Get, UnauthorizedException } from '@nestjs/common';
import { RateLimit, RateLimitModule } from '@weirgate/nestjs';
import { perMinute, PLATFORMS, startApp } from './app';

@Controller()
class Things {
  @Get('things')
  @RateLimit(perMinute(2, { name: 'things' }))
  things() {
    return 'things';
  }

  @Get('weirgate/other')
  other() {
    return 'other';
  }
}

const headers = { 'x-token': 'letmein' };
const authorize = (request) => request.headers['x-token'] === 'letmein';
const json = (body) => ({
  headers: { ...headers, 'content-type': 'application/json' },
  body: JSON.stringify(body),
});

describe.each(PLATFORMS)('the admin option on %s', (platform) => {
  const start = (admin = {}, more = {}) =>
    startApp({
      platform,
      controllers: [Things],
      options: { policies: { edge: perMinute(50) }, edge: 'edge', admin: { authorize, ...admin } },
      ...more,
    });

  test('lists, blocks and switches, and stays out of the figures', async () => {
    const { send, statuses } = await start();
    expect(await statuses('/things', 3)).toEqual([200, 200, 429]);
    await send('POST /weirgate/mode', json({ policy: 'things', mode: 'shadow' }));
    expect(await statuses('/things', 1)).toEqual([200]);
    await send('POST /weirgate/block', json({ ip: '127.0.0.1', duration: '1h' }));
    expect(await statuses('/things', 1)).toEqual([429]);

    const { policies, top } = JSON.parse((await send('/weirgate/status', { headers })).text);
    expect(policies).toMatchObject([
      { name: 'edge', totals: { allowed: 4, refused: 1, wouldRefuse: 0 } },
      { name: 'things', mode: 'shadow', totals: { allowed: 2, refused: 1, wouldRefuse: 1 } },
    ]);
    expect(top.wouldRefuse).toMatchObject([{ policy: 'things', kind: 'ip', id: '127.0.0.1', count: 1 }]);

    await send('POST /weirgate/unblock', json({ ip: '127.0.0.1' }));
    expect(await statuses('/things', 1)).toEqual([200]);
    expect(JSON.parse((await send('/weirgate/explain', { headers })).text).address).toBe('127.0.0.1');
  });

  test('refuses strangers and forms, and limits itself', async () => {
    const { send, statuses } = await start();
    const form = new URLSearchParams({ ip: '127.0.0.1', duration: '1h' });
    const refusal = await send('POST /weirgate/block', { headers, body: form });
    expect([refusal.status, refusal.headers['content-type']]).toEqual([
      415,
      expect.stringContaining('problem+json'),
    ]);
    expect(await statuses('/weirgate/policies', 100)).toEqual([...Array(99).fill(403), 429]);
    expect(await statuses('/things', 1)).toEqual([200]);
  });

  test("serves the page at its path, outside the global prefix and the app's guards", async () => {
    const setUp = (app) => app.setGlobalPrefix('v1').useGlobalGuards({ canActivate: () => false });
    const { send } = await start({ path: 'ops/limits/' }, { setUp });
    for (const path of ['/ops/limits', '/ops/limits/', '/ops/limits?a=b']) {
      expect(await send(path, { headers })).toMatchObject({
        status: 200,
        headers: { 'content-security-policy': expect.stringContaining("default-src 'none'") },
        text: expect.stringContaining('<title>Weirgate status'),
      });
    }
    expect((await send('/ops/limitsstatus', { headers })).status).toBe(404);
  });

  test('leaves other paths below it to the app', async () => {
    const { send } = await start();
    expect(await send('/weirgate/other')).toMatchObject({
      text: 'other',
      headers: { ratelimit: expect.any(String) },
    });
  });

  test("authorize may ask for a password, or throw one of Nest's exceptions", async () => {
    const { send } = await start({
      authorize(request, response) {
        if (request.headers['x-token']) throw new UnauthorizedException();
        response.header('WWW-Authenticate', 'Basic');
      },
    });
    expect(await send('/weirgate')).toMatchObject({ status: 401, headers: { 'www-authenticate': 'Basic' } });
    expect((await send('/weirgate', { headers })).status).toBe(401);
  });

  test('can come from forRootAsync', async () => {
    const imports = [RateLimitModule.forRootAsync({ useFactory: async () => ({ admin: { authorize } }) })];
    const { send } = await startApp({ platform, imports, controllers: [Things] });
    expect((await send('/weirgate/policies', { headers })).text).toContain('"things"');
  });
});

test('is not served unless asked for', async () => {
  const { send } = await startApp({ options: {} });
  expect((await send('/weirgate/policies')).status).toBe(404);
});

test.each([
  [{}, 'admin.authorize: the admin API does not start'],
  [true, 'admin.authorize: the admin API does not start'],
  [{ authorize, path: '/:tenant/ops' }, 'admin.path: expected a plain path'],
])('admin: %p stops start-up', async (admin, message) => {
  await expect(startApp({ options: { admin } })).rejects.toThrow(message);
});
