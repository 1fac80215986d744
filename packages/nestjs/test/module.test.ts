import { join } from 'node:path';
import { Controller, Get, Inject, Scope, UseGuards } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { createLimiter } from '@weirgate/core';
import { loadConfig } from '@weirgate/core/config';
import { engineOf } from '@weirgate/core/internal';
import { redisStore } from '@weirgate/core/redis';
import {
  RATE_LIMIT_OPTIONS,
  RateLimit,
  RateLimiterService,
  RateLimitGuard,
  RateLimitModule,
} from '@weirgate/nestjs';
import request from 'supertest';
import { startRedis } from '../../../test/support/redis';
import { afterTest, AuthGuard, limiting, moduleOf, perMinute, startApp } from './app';

@Controller()
class Things {
  @Get() @RateLimit({ limit: 1, window: '1h', by: 'global' }) get() {}
}

function recordingLogger() {
  const lines = [];
  const record = (message, ...rest) => rest.at(-1) === 'Weirgate' && lines.push(message);
  return { lines, log: record, warn: record, error: record };
}

class OptionsFactory {
  createRateLimitOptions() {
    return {};
  }
}

it.each([
  ['forRoot()', () => [RateLimitModule.forRoot()]],
  ['forRootAsync()', () => [RateLimitModule.forRootAsync()]],
  ['useClass', () => [RateLimitModule.forRootAsync({ useClass: OptionsFactory })]],
  ['the bare class imported too', () => [RateLimitModule, RateLimitModule.forRoot()]],
])('works with %s', async (_name, imports) => {
  const { statuses } = await startApp({ controllers: [Things], imports: imports() });
  expect(await statuses('/', 2)).toEqual([200, 429]);
});

it('takes options from a factory, and injects the limiter into any module', async () => {
  @Controller()
  class Jobs {
    constructor(@Inject(RateLimiterService) private limiter) {}
    @Get() async get() {
      return (await this.limiter.consume('api', { ip: '127.0.0.1' }, { cost: 3 })).remaining;
    }
  }
  const limits = RateLimitModule.forRootAsync({
    imports: [moduleOf({ providers: [{ provide: 'LIMIT', useValue: '10' }], exports: ['LIMIT'] })],
    inject: ['LIMIT'],
    useFactory: async (limit) => ({ policies: { api: { limit, window: '1d' } }, defaults: ['api'] }),
  });
  const { send } = await startApp({ imports: [moduleOf({ controllers: [Jobs] }), limits] });
  expect((await send('/')).text).toBe('6');
});

it.each([Scope.DEFAULT, Scope.REQUEST])(
  'keeps apart the apps that share a controller (scope %s)',
  async (scope) => {
    @Controller({ scope })
    class Shared {
      @Get() get() {}
    }
    const withLimit = (policy) => ({
      controllers: [Shared],
      options: { policies: { api: policy }, defaults: 'api' },
    });
    const [one, two] = await Promise.all([
      startApp(withLimit(perMinute(1, { by: 'user', count: 'successes' }))),
      startApp(withLimit(perMinute(2, { by: 'user' }))),
    ]);
    const three = await startApp(withLimit(perMinute(3, { by: 'user' })));
    const none = await startApp({ controllers: [Shared] });
    const passed = async ({ statuses }) => (await statuses('/', 4)).filter((status) => status === 200).length;
    expect(await Promise.all([one, two, three, none].map(passed))).toEqual([1, 2, 3, 4]);
  },
);

it('lets a testing module override the options', async () => {
  const module = await Test.createTestingModule({ imports: [limiting()], controllers: [Things] })
    .overrideProvider(RATE_LIMIT_OPTIONS)
    .useValue({ mode: 'off' })
    .compile();
  const app = await module.createNestApplication({ logger: false }).init();
  afterTest(() => app.close());
  await request(app.getHttpServer()).get('/').expect(200);
  await request(app.getHttpServer()).get('/').expect(200);
});

it('says once that the module is missing', async () => {
  const logger = recordingLogger();
  const { statuses } = await startApp({ controllers: [Things], logger });
  expect(await statuses('/', 2)).toEqual([200, 200]);
  expect(logger.lines).toEqual([expect.stringContaining('WEIRGATE_NO_MODULE')]);
});

it("warns through Nest's logger", async () => {
  const logger = recordingLogger();
  const { send } = await startApp({
    controllers: [Things],
    options: { policies: { api: perMinute(5) }, defaults: 'api' },
    logger,
  });
  await send('/', { headers: { 'x-forwarded-for': '198.51.100.1' } });
  expect(logger.lines).toEqual([expect.stringMatching(/x-forwarded-for.*\[WEIRGATE_/i)]);
});

it('warns of a limit on failures that a guard would hide from it', async () => {
  const byAccount = (more?) =>
    RateLimit(perMinute(5, { count: 'failures', by: ({ query }) => query.account, ...more }));
  @Controller()
  class Logins {
    @Get('hidden') @byAccount({ by: 'client' }) @UseGuards(AuthGuard) hidden() {}
    @Get('meant') @byAccount({ by: 'user', stage: 'after-guards' }) @UseGuards(AuthGuard) meant() {}
    @Get('seen') @byAccount() @UseGuards(AuthGuard) seen() {}
    @Get('unguarded') @byAccount({ by: 'user' }) unguarded() {}
  }
  const logger = recordingLogger();
  await startApp({ controllers: [Logins], options: {}, logger });
  expect(logger.lines).toEqual([expect.stringMatching(/GET \/hidden.*WEIRGATE_FAILURES_AFTER_GUARDS/)]);
});

it.each([
  ['warns of', () => new AuthGuard(), 1],
  ['does not take its own guard for', () => new RateLimitGuard(), 0],
])('%s a global guard that would hide failures', async (_, createGuard, warnings) => {
  @Controller()
  class Logins {
    @Get() @RateLimit(perMinute(5, { count: 'failures', by: 'user' })) get() {}
  }
  const logger = recordingLogger();
  const setUp = (app) => app.useGlobalGuards(createGuard());
  await startApp({ controllers: [Logins], options: {}, logger, setUp });
  expect(logger.lines).toEqual(Array(warnings).fill(expect.stringMatching(/WEIRGATE_FAILURES_AFTER_GUARDS/)));
});

it('closes a limiter that it made, and leaves open one that it was given', async () => {
  const given = createLimiter({ policies: {} });
  afterTest(() => given.close());
  const closed = [];
  for (const options of [{}, { limiter: given }]) {
    const app = await NestFactory.createApplicationContext(
      moduleOf({ imports: [RateLimitModule.forRoot(options)] }),
      { logger: false },
    );
    engineOf(app.get(RateLimiterService).limiter).onClose(() => closed.push(options));
    await app.close();
  }
  expect(closed).toEqual([{}]);
});

it('shares budgets between apps through Redis, from the first request', async () => {
  const redis = await startRedis();
  afterTest(() => redis.stop());
  const start = () =>
    startApp({ controllers: [Things], options: { store: redisStore(redis.url, { timeout: '10s' }) } });
  const [one, two] = [await start(), await start()];
  expect([await one.statuses('/', 1), await two.statuses('/', 1)]).toEqual([[200], [429]]);
});

it('applies an update, unless it needs other wiring', async () => {
  @Controller()
  class Plain {
    @Get() get() {}
  }
  const { remaining, limiter } = await startApp({
    controllers: [Plain],
    options: { policies: { api: perMinute(5) }, defaults: 'api' },
  });
  limiter().update({ api: perMinute(9) });
  expect(() => limiter().update({ api: perMinute(3, { by: 'user' }) })).toThrow(/policies\.api.*Restart/);
  expect(await remaining('/')).toEqual({ api: 8 });
});

it('follows a method that is wrapped after start-up', async () => {
  @Controller({ scope: Scope.REQUEST })
  class Traced {
    @Get() @RateLimit(perMinute(1)) get() {}
  }
  const { statuses } = await startApp({ controllers: [Traced], options: {} });
  const original = Traced.prototype.get;
  Traced.prototype.get = () => original();
  for (const key of Reflect.getMetadataKeys(original)) {
    Reflect.defineMetadata(key, Reflect.getMetadata(key, original), Traced.prototype.get);
  }
  expect(await statuses('/', 2)).toEqual([200, 429]);
});

it("limits the requests of Fastify's inject(), and frees their slots", async () => {
  const options = { policies: { slots: { algorithm: 'concurrency', limit: 1 } }, edge: 'slots' };
  const { app } = await startApp({ platform: 'fastify', controllers: [Things], options });
  expect((await app.inject('/')).statusCode).toBe(200);
  expect((await app.inject('/')).json()).toMatchObject({ 'violated-policies': ['GET /'] });
});

it('takes what loadConfig returns', async () => {
  @Controller()
  class Search {
    @Get('search') search() {}
  }
  const options = { ...(await loadConfig(join(__dirname, 'limits.yaml'))) };
  const { remaining } = await startApp({ controllers: [Search], options });
  expect(await remaining('/search')).toEqual({ wall: 599, api: 95 });
});
