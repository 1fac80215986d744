// The outages as an HTTP client sees them.
import 'reflect-metadata';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { redisStore } from '@weirgate/core/redis';
import { createRateLimit } from '@weirgate/express';
import { RateLimit, RateLimitModule } from '@weirgate/nestjs';
import express from 'express';
import {
  afterTest,
  lasting,
  MARGIN_MS,
  proxiedRedis,
  recorder,
  RECOVERY_MS,
  timed,
  TIMEOUT_MS,
  times,
  until,
} from './harness';
import { OUTAGES } from './outages';

const POLICIES = { api: lasting(10), pay: lasting(1000, { onStoreFailure: 'closed' }) };

const SERVERS = {
  async Express(options) {
    const limit = createRateLimit(options);
    afterTest(() => limit.limiter.close());
    const ok = (_, response) => response.send('ok');
    const app = express().get('/api', limit('api'), ok).get('/pay', limit('pay'), ok).get('/health', ok);
    const server = app.listen(0, '127.0.0.1');
    afterTest(() => server.close().closeAllConnections());
    await once(server, 'listening');
    return server;
  },
  async Nest(options) {
    @Controller()
    class Routes {
      @Get('api') @RateLimit('api') api() {}
      @Get('pay') @RateLimit('pay') pay() {}
      @Get('health') health() {}
    }
    @Module({ imports: [RateLimitModule.forRoot(options)], controllers: [Routes] })
    class App {}
    const app = await NestFactory.create(App, {
      logger: false,
      abortOnError: false,
      forceCloseConnections: true,
    });
    afterTest(() => app.close());
    return app.listen(0, '127.0.0.1');
  },
};

describe.each(Object.keys(SERVERS))('%s', (framework) => {
  async function startApp(url, policies: any = POLICIES) {
    const { logger, codes } = recorder();
    const store = redisStore(url, { timeout: `${TIMEOUT_MS}ms` });
    const server = await SERVERS[framework]({ store, policies, logger });
    async function get(path) {
      const response = await fetch(`http://127.0.0.1:${server.address().port}${path}`);
      return { status: response.status, headers: response.headers, body: await response.text() };
    }
    const statuses = async (path, count) =>
      (await times(count, () => get(path))).map(({ status }) => status).sort();
    return { get, statuses, codes, onRedis: () => until(async () => (await get('/pay')).status === 200) };
  }
  const LIMITED = [...Array(10).fill(200), 429, 429];

  test.each(Object.keys(OUTAGES))('with Redis %s, answers 200, 429 and 503 in time', async (name) => {
    const servers = await proxiedRedis();
    const app = await startApp(servers.proxy.url);
    await app.onRedis();
    const end = await OUTAGES[name](servers);
    const [statuses, waitedMs] = await timed(() => app.statuses('/api', 12));
    expect(statuses).toEqual(LIMITED);
    expect(waitedMs).toBeLessThan(TIMEOUT_MS + MARGIN_MS);

    const sent = servers.proxy.timesSent('}:pay');
    const { status, headers, body } = await app.get('/pay');
    expect([status, headers.get('retry-after'), JSON.parse(body).reason]).toEqual([
      503,
      '1',
      'store-unavailable',
    ]);
    expect(servers.proxy.timesSent('}:pay')).toBe(sent);
    expect((await app.get('/health')).status).toBe(200);

    await end();
    expect(await app.onRedis()).toBeLessThan(RECOVERY_MS + MARGIN_MS);
    expect(app.codes()).toEqual(['WEIRGATE_STORE_DOWN', 'WEIRGATE_STORE_UP']);
  });

  test.each(['killed', 'frozen'])('boots with Redis %s', async (name) => {
    const servers = await proxiedRedis();
    const end = await OUTAGES[name](servers);
    const app = await startApp(servers.redis.url);
    expect(await app.statuses('/api', 12)).toEqual(LIMITED);
    await end();
    await app.onRedis();
    expect(await app.statuses('/api', 12)).toEqual(LIMITED);
  });

  test('takes a flushed script and a key of the wrong type in its stride', async () => {
    const { redis } = await proxiedRedis();
    const app = await startApp(redis.url);
    await app.get('/api');
    const [key] = await redis.admin.keys('*}:api');
    await redis.admin.multi().del(key).rpush(key, 'x').script('FLUSH').exec();
    expect(await app.statuses('/api', 12)).toEqual(LIMITED);
    expect(app.codes()).toEqual([]);
  });

  test('4 instances under overload admit the configured rate in total during an outage', async () => {
    const { redis, proxy } = await proxiedRedis();
    const apps = await times(4, () =>
      startApp(proxy.url, { ...POLICIES, api: { limit: 20, window: '1s', capacity: 8 } }),
    );
    await Promise.all(apps.map((app) => app.onRedis()));
    const beats = proxy.timesSent('notes:modes');
    await until(() => proxy.timesSent('notes:modes') >= beats + 8);
    await redis.stop();
    const [admitted, elapsedMs] = await timed(async () => {
      const seen = [];
      for (let round = 0; round < 30; round++, await sleep(50)) {
        seen.push(...(await Promise.all(apps.map((app) => app.statuses('/api', 3)))).flat());
      }
      expect(new Set(seen)).toEqual(new Set([200, 429]));
      return seen.filter((status) => status === 200).length;
    });
    expect(admitted).toBeLessThanOrEqual(8 + (20 * elapsedMs) / 1000);
    expect(admitted).toBeGreaterThanOrEqual(8 + 20);
  });
});

test('a wrong password stops a Nest app from starting', async () => {
  const { redis } = await proxiedRedis();
  await redis.admin.config('SET', 'requirepass', 'right');
  const options = {
    store: redisStore(redis.url, { timeout: '20s' }),
    policies: POLICIES,
    logger: recorder().logger,
  };
  await expect(SERVERS.Nest(options)).rejects.toMatchObject({ code: 'WEIRGATE_STORE_MISCONFIGURED' });
});
