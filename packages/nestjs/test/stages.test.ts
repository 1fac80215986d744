import {
  Catch,
  Controller,
  Get,
  HttpException,
  Post,
  Scope,
  UseFilters,
  UseGuards,
  Version,
} from '@nestjs/common';
import { APP_FILTER, APP_GUARD } from '@nestjs/core';
import { RateLimit, RateLimitGuard, SkipRateLimit } from '@weirgate/nestjs';
import { AuthGuard, limiting, moduleOf, perMinute, PLATFORMS, startApp } from './app';

@Catch()
class CatchAll {
  catch(error, host) {
    host
      .switchToHttp()
      .getResponse()
      .status(error.getStatus?.() ?? 500)
      .send({ caught: error.message });
  }
}

describe.each(PLATFORMS)('on %s', (platform) => {
  describe.each([
    ['a guard above the limits', (auth, ...limits) => ({ method: [auth, ...limits] })],
    ['a guard below the limits', (auth, ...limits) => ({ method: [...limits, auth] })],
    ['a guard on the class', (auth, ...limits) => ({ type: [auth], method: limits })],
    ['limits on the class', (auth, ...limits) => ({ type: limits, method: [auth] })],
    ['a global guard in an earlier module', (_auth, ...limits) => ({ method: limits, global: true })],
    [
      'RateLimitGuard listed by hand',
      (auth, ...limits) => ({ type: [UseGuards(RateLimitGuard)], method: [auth, ...limits], listed: true }),
    ],
  ])('with %s', (_name, arrange) => {
    it.each([Scope.DEFAULT, Scope.REQUEST])(
      'counts rejected logins by address, and users apart (scope %s)',
      async (scope) => {
        const {
          type = [],
          method,
          global,
          listed,
        }: any = arrange(UseGuards(AuthGuard), RateLimit('address'), RateLimit('user'));
        @Controller({ scope })
        class Account {
          @Get('me') me() {}
        }
        Reflect.decorate(
          method,
          Account.prototype,
          'me',
          Object.getOwnPropertyDescriptor(Account.prototype, 'me'),
        );
        Reflect.decorate(type, Account);
        const { statuses, remaining } = await startApp({
          platform,
          controllers: [Account],
          providers: listed ? [{ provide: APP_GUARD, useClass: RateLimitGuard }] : [],
          imports: [
            moduleOf({ providers: global ? [{ provide: APP_GUARD, useClass: AuthGuard }] : [] }),
            limiting({ policies: { address: perMinute(5), user: perMinute(1, { by: 'user' }) } }),
          ],
        });
        expect(await statuses('/me', 2, { user: 'a' })).toEqual([200, 429]);
        expect(await remaining('/me', { user: 'b' })).toEqual({ address: 2, user: 0 });
        expect(await statuses('/me', 3)).toEqual([401, 401, 429]);
      },
    );
  });

  it('still sees the user when the placed RateLimitGuard is made global too', async () => {
    @Controller()
    class Account {
      @Get() @RateLimit(perMinute(1, { by: 'user' })) @UseGuards(AuthGuard) me() {}
    }
    const setUp = (app) => app.useGlobalGuards(app.get(RateLimitGuard));
    const { statuses } = await startApp({ platform, controllers: [Account], options: {}, setUp });
    expect([await statuses('/', 2, { user: 'a' }), await statuses('/', 1, { user: 'b' })]).toEqual([
      [200, 429],
      [200],
    ]);
  });

  it('denies a listed user on a route that has no policy after the guards', async () => {
    @Controller()
    class Account {
      @Get() @UseGuards(AuthGuard) me() {}
    }
    const { statuses } = await startApp({
      platform,
      controllers: [Account],
      options: { deny: [{ user: 'a' }] },
    });
    expect([await statuses('/', 1, { user: 'a' }), await statuses('/', 1, { user: 'b' })]).toEqual([
      [403],
      [200],
    ]);
  });

  it("lets a policy's stage move it", async () => {
    @Controller()
    @UseGuards(AuthGuard)
    class Account {
      @Get('late') @RateLimit(perMinute(1, { stage: 'after-guards' })) late() {}
      @Get('early') @RateLimit(perMinute(1, { by: 'global', stage: 'before-guards' })) early() {}
    }
    const { statuses } = await startApp({ platform, controllers: [Account], options: {} });
    expect(await statuses('/late', 2)).toEqual([401, 401]);
    expect(await statuses('/early', 2)).toEqual([401, 429]);
  });

  it("answers with problem+json past an app's catch-all filters, and gives them a callback's error", async () => {
    const broken = () => {
      throw new Error('no price');
    };
    @Controller()
    class Things {
      @Get('early') @UseFilters(CatchAll) @RateLimit(perMinute(0)) early() {}
      @Get('late') @RateLimit(perMinute(0, { by: 'global' })) @UseFilters(CatchAll) late() {}
      @Get('broken') @RateLimit(perMinute(5, { cost: broken })) broken() {}
    }
    const { send } = await startApp({
      platform,
      controllers: [Things],
      providers: [{ provide: APP_FILTER, useClass: CatchAll }],
      options: {},
      setUp: (app) => app.enableCors(),
    });
    for (const path of ['/early', '/late']) {
      const { status, headers, text } = await send(path);
      expect([status, headers['content-type'], headers['access-control-allow-origin']]).toEqual([
        429,
        'application/problem+json',
        '*',
      ]);
      expect(JSON.parse(text)).toMatchObject({ status: 429, 'violated-policies': [`GET ${path}`] });
    }
    expect(await send('/broken')).toMatchObject({ status: 500, text: '{"caught":"no price"}' });
  });

  it('lets onRefused answer, or throw to the filters', async () => {
    @Controller()
    @RateLimit(perMinute(0))
    class Things {
      @Get(':how') get() {}
    }
    const onRefused = (request, response) => {
      if (request.params.how === 'throw') throw new HttpException('slow down', 420);
      response.status(403).send('captcha');
    };
    const { send } = await startApp({ platform, controllers: [Things], options: { onRefused } });
    expect(await send('/answer')).toMatchObject({ status: 403, text: 'captcha' });
    expect((await send('/throw')).status).toBe(420);
  });

  describe('the edge', () => {
    @Controller()
    class Things {
      @Post('things') create() {}
      @Get('hooks/paid') paid() {}
      @Get('hooks/:id') @SkipRateLimit() hook() {}
      @Post('half') @SkipRateLimit('other') half() {}
    }
    const policies = { wall: perMinute(3), other: perMinute(10) };
    const start = (more?) =>
      startApp({ platform, controllers: [Things], options: { policies, edge: ['wall', 'other'] }, ...more });
    const malformed = { headers: { 'content-type': 'application/json' }, body: '{' };

    it.each([undefined, 'route'])('is not skipped by a callback that fails with %p', async (reason) => {
      const throws = () => {
        throw reason;
      };
      for (const by of [throws, async () => throws()]) {
        const options = { policies: { wall: perMinute(3, { by }), other: perMinute(3) }, edge: 'wall' };
        const { statuses } = await start({ options });
        expect(await statuses('POST /things', 1)).toEqual([500]);
      }
    });

    it('counts 404s and malformed bodies, and keeps CORS headers', async () => {
      const { send, statuses } = await start({ setUp: (app) => app.enableCors() });
      expect(await statuses('/nowhere', 1)).toEqual([404]);
      expect(await statuses('POST /things', 3, malformed)).toEqual([400, 400, 429]);
      expect(await send('/nowhere')).toMatchObject({
        status: 429,
        headers: {
          'access-control-allow-origin': '*',
          'content-type': 'application/problem+json',
          'retry-after': '20',
        },
      });
    });

    it('is skipped by a skipped handler, but not by a neighbour whose path fits its pattern', async () => {
      const { statuses } = await start({ setUp: (app) => app.setGlobalPrefix('api') });
      expect(await statuses('/api/hooks/7?x=1', 4)).toEqual([200, 200, 200, 200]);
      expect(await statuses('/api/hooks/paid', 4)).toEqual([200, 200, 200, 429]);
      expect(await statuses('/api/hooks/7', 1)).toEqual([200]);
    });

    it('can be skipped in part', async () => {
      const { remaining } = await start();
      expect(await remaining('POST /half')).toEqual({ wall: 2 });
      expect(await remaining('POST /half', malformed)).toEqual({ wall: 1 });
    });
  });

  it('exempts health checks below a prefix and a version, unless they have a limit of their own', async () => {
    @Controller()
    @RateLimit('api')
    class Probes {
      @Get('health') @Version('2') versioned() {}
      @Get('healthz') plain() {}
      @Get('livez') excluded() {}
      @Get('readyz') @RateLimit(perMinute(1)) limited() {}
      @Get('patients/health') lookalike() {}
    }
    const { remaining, statuses } = await startApp({
      platform,
      controllers: [Probes],
      options: { policies: { wall: perMinute(9), api: perMinute(9) }, edge: 'wall' },
      setUp: (app) => app.setGlobalPrefix('api', { exclude: ['livez'] }).enableVersioning(),
    });
    for (const path of ['/api/v2/health', '/api/healthz', '/livez'])
      expect(await statuses(path, 1)).toEqual([200]);
    expect(await remaining('/api/patients/health')).toEqual({ wall: 8, api: 8 });
    expect(await statuses('/api/readyz', 2)).toEqual([200, 429]);
  });

  it.each([
    ['loopback', [200, 200]],
    ['10.0.0.0/8', [200, 429]],
    [false, [200, 429]],
  ])("follows the platform's own proxy trust of %s", async (trustProxy, expected) => {
    @Controller()
    class Things {
      @Get() @RateLimit(perMinute(1)) get() {}
    }
    const setUp = (app) => platform === 'express' && app.set('trust proxy', trustProxy);
    const { send } = await startApp({
      platform,
      controllers: [Things],
      options: {},
      fastify: { trustProxy },
      setUp,
    });
    const from = async (chain) => (await send('/', { headers: { 'x-forwarded-for': chain } })).status;
    expect([await from('198.51.100.1'), await from('198.51.100.2')]).toEqual(expected);
    expect(await from('203.0.113.9, 198.51.100.1')).toBe(429);
  });
});
