import { Controller, Get, Injectable, Post, Version, VersioningType } from '@nestjs/common';
import { RouterModule } from '@nestjs/core';
import { RateLimit, SkipRateLimit } from '@weirgate/nestjs';
import { limiting, moduleOf, perMinute, PLATFORMS, startApp } from './app';

const policies = {
  api: perMinute(100),
  reports: perMinute(50),
  slots: { algorithm: 'concurrency', limit: 2 },
};
const options = { policies, defaults: ['api'] };

function controllerWith(onMethod, onClass = []) {
  @Controller('things')
  class Things {
    @Get() list() {}
  }
  Reflect.decorate(
    onMethod,
    Things.prototype,
    'list',
    Object.getOwnPropertyDescriptor(Things.prototype, 'list'),
  );
  return Reflect.decorate(onClass, Things);
}

describe('what a handler pays', () => {
  it.each([
    ['nothing', [], [], { api: 99 }],
    ['a name', [RateLimit('reports', { cost: 5 })], [], { api: 99, reports: 45 }],
    ['a default named again', [RateLimit('api', { cost: 5 })], [RateLimit('api', { cost: 2 })], { api: 95 }],
    ['a price', [RateLimit({ cost: 5 }), RateLimit('reports')], [], { api: 95, reports: 49 }],
    ['a price of 0', [RateLimit({ cost: 0 })], [RateLimit({ cost: 3 })], { api: 100 }],
    ["the class's price", [], [RateLimit({ cost: 3 })], { api: 97 }],
    ['a computed price', [RateLimit({ cost: (request) => request.query.pages })], [], { api: 93 }],
    [
      'prices by name',
      [RateLimit({ cost: { reports: 4 } })],
      [RateLimit('reports')],
      { api: 99, reports: 46 },
    ],
    [
      'one slot at any price',
      [RateLimit(['reports', 'slots'], { cost: 9 })],
      [],
      { api: 99, reports: 41, slots: 1 },
    ],
    [
      'in place of defaults',
      [RateLimit({ cost: 2 })],
      [RateLimit('reports', { replaceDefaults: true })],
      { reports: 48 },
    ],
    [
      'a stack',
      [RateLimit(perMinute(5, { cost: 2 })), RateLimit(perMinute(9))],
      [],
      { api: 99, 'GET /things': 3, 'GET /things #2': 8 },
    ],
    ['a skip', [SkipRateLimit()], [RateLimit('reports')], {}],
    ['a skip by name', [SkipRateLimit('api')], [RateLimit('reports')], { reports: 49 }],
    ['a limit in a skipped class', [RateLimit('reports')], [SkipRateLimit()], { reports: 49 }],
    ['a limit beside a skip', [RateLimit('reports'), SkipRateLimit()], [], { reports: 49 }],
  ])('with %s', async (_name, onMethod, onClass, expected) => {
    const { remaining } = await startApp({ controllers: [controllerWith(onMethod, onClass)], options });
    expect(await remaining('/things?pages=7')).toEqual(expected);
  });

  it.each(PLATFORMS)(
    "follows the module's routes on %s, under defaults only and after decorators",
    async (platform) => {
      @Controller()
      class Things {
        @Get('search') @RateLimit(perMinute(3, { name: 'own' })) search() {}
        @Post('exports/:id') @RateLimit({ cost: 2 }) export() {}
      }
      const routes = { 'GET /search': 5, 'POST /exports/:id': 20 };
      const setUp = (app) => app.setGlobalPrefix('api');
      const { remaining } = await startApp({
        platform,
        controllers: [Things],
        options: { ...options, routes },
        setUp,
      });
      expect(await remaining('/api/search')).toEqual({ api: 95, own: 2 });
      expect(await remaining('POST /api/exports/1')).toEqual({ api: 93 });
      expect(await remaining(platform === 'express' ? '/API/Search/' : '/%61pi/%73earch')).toEqual({
        api: 88,
        own: 1,
      });
    },
  );

  it('sheds a route of low priority first, also at the edge', async () => {
    @Controller()
    class Things {
      @Get('low') @RateLimit({ priority: 'low' }) low() {}
      @Get('critical') @RateLimit({ priority: 'critical' }) critical() {}
    }
    for (const place of ['edge', 'defaults']) {
      const shed = { algorithm: 'adaptive', limit: 10, floor: 10, ceiling: 10 };
      const { statuses, limiter } = await startApp({
        controllers: [Things],
        options: { policies: { shed }, [place]: 'shed' },
      });
      for (let held = 0; held < 9; held++)
        await limiter().consume('shed', { ip: '127.0.0.1' }, { priority: 'critical' });
      expect([await statuses('/low', 1), await statuses('/critical', 1)]).toEqual([[503], [200]]);
    }
  });
});

describe('an inline budget', () => {
  it('is one for a whole controller, and apart for classes of the same name', async () => {
    const controllers = ['a', 'b'].map((path) => {
      @Controller(path)
      @RateLimit(perMinute(5))
      class Same {
        @Get('send') send() {}
        @Get('resend') resend() {}
      }
      return Same;
    });
    const { remaining } = await startApp({ controllers, options: {} });
    expect([await remaining('/a/send'), await remaining('/a/resend'), await remaining('/b/send')]).toEqual([
      { '/a/*': 4 },
      { '/a/*': 3 },
      { '/b/*': 4 },
    ]);
  });

  it("is named from the host, the module's path and the version", async () => {
    @Controller({ path: 'café', host: '127.0.0.1' })
    class Menu {
      @Get() @Version('1') @RateLimit(perMinute(5)) old() {}
      @Get() @Version('2') @RateLimit(perMinute(9)) current() {}
    }
    const module = moduleOf({ controllers: [Menu] });
    const { limiter } = await startApp({
      imports: [limiting(), module, RouterModule.register([{ path: 'shop', module }])],
      setUp: (app) => app.enableVersioning({ type: VersioningType.HEADER, header: 'x-version' }),
    });
    const peek = async (version) =>
      (await limiter().peek(`GET 127.0.0.1/shop/caf%C3%A9 v${version}`, 'key')).remaining;
    expect([await peek(1), await peek(2)]).toEqual([5, 9]);
  });

  it('is apart for each subclass that inherits the handler, unless it has a name', async () => {
    class Crud {
      @Get() @RateLimit(perMinute(5)) @RateLimit(perMinute(9, { name: 'lists', by: 'global' })) list() {}
    }
    @Controller('cats')
    class Cats extends Crud {}
    @Controller('dogs')
    @RateLimit('reports')
    class Dogs extends Crud {}
    const { remaining } = await startApp({
      controllers: [Cats],
      imports: [moduleOf({ controllers: [Dogs] })],
      options: { policies },
    });
    expect(await remaining('/cats')).toEqual({ 'GET /cats': 4, lists: 8 });
    expect(await remaining('/dogs')).toEqual({ 'GET /dogs': 4, lists: 7, reports: 49 });
  });
});

describe('start-up stops', () => {
  const anyhow = RateLimit as any;
  it.each([
    ['an unknown name', [RateLimit('report')], /@RateLimit on Things\.list.*Did you mean "reports"/],
    ['an unknown name to skip', [SkipRateLimit('apy')], /@SkipRateLimit on Things\.list.*Did you mean "api"/],
    ["another limiter's option", [anyhow({ limit: 5, ttl: 60_000 })], /Things\.list.*ttl.*Use "window"/],
    ['an unknown option', [anyhow('api', { costs: 5 })], /Things\.list\.costs.*Did you mean "cost"/],
    ['an empty decorator', [RateLimit({})], /Things\.list: it is empty/],
    ['no argument', [anyhow()], /Things\.list: expected a policy's name/],
    ['a bad cost', [RateLimit({ cost: -1 })], /Things\.list.*cost/],
    ['a bad priority', [anyhow({ priority: 'urgent' })], /Things\.list.*priority/],
    ['a name that is taken', [RateLimit(perMinute(1, { name: 'api' }))], /Things\.list.*"api"/],
    [
      'two prices',
      [RateLimit({ cost: 1 }), RateLimit({ cost: 2 })],
      /two decorators set the cost under "api"/,
    ],
    [
      'a price under a policy that is absent',
      [RateLimit({ cost: { reports: 2 } })],
      /cost\.reports: this handler has no such policy/,
    ],
    ['a price under nothing', [RateLimit({ cost: 2 }), SkipRateLimit('api')], /nothing to price/],
  ])('for %s', async (_name, decorators, message) => {
    await expect(startApp({ controllers: [controllerWith(decorators)], options })).rejects.toThrow(message);
  });

  it.each([
    [{ policies, defaults: ['apy'] }, /defaults.*Did you mean "api"/],
    [{ policies, edge: ['apy'] }, /edge.*Did you mean "api"/],
    [{ policies, default: ['api'] }, /default: unknown option/],
    [{ ...options, routes: { 'GET /x': { apy: 5 } } }, /apy/],
  ])('for the options %j', async (wrong, message) => {
    await expect(startApp({ options: wrong })).rejects.toThrow(message);
  });

  it('for a limit on a method that nothing routes to', async () => {
    @Injectable()
    class Mailer {
      @RateLimit('api') send() {}
    }
    await expect(startApp({ providers: [Mailer], options })).rejects.toThrow(
      /Mailer\.send.*RateLimiterService/,
    );
  });

  it('for a second forRoot', async () => {
    await expect(startApp({ imports: [limiting()], options })).rejects.toThrow(/set up twice/);
  });
});
