// Clients that the user passes in, from both majors of ioredis.
import { Redis as Redis6 } from 'ioredis';
import { Redis as Redis5 } from 'ioredis5';
import {
  API,
  atOnce,
  burst,
  connected,
  keep,
  MARGIN_MS,
  PATIENT,
  proxiedRedis,
  RECOVERY_MS,
  stall,
  until,
} from './harness';
import { OUTAGES } from './outages';

const SETTINGS = {
  'default options': {},
  'no queue and no retries': { lazyConnect: true, enableOfflineQueue: false, retryStrategy: null },
  'endless patience': { maxRetriesPerRequest: null, retryStrategy: () => 60_000, reconnectOnError: () => 2 },
  'its own ways with commands': { enableAutoPipelining: true, stringNumbers: true, keyPrefix: 'app:', db: 2 },
};

describe.each([
  [5, Redis5],
  [6, Redis6],
])('ioredis %d', (_, Redis: any) => {
  test.each(Object.keys(SETTINGS))('with %s goes through a freeze and a restart', async (name) => {
    const servers = await proxiedRedis();
    const limiter = await connected(keep(new Redis(servers.redis.url, SETTINGS[name])));
    for (const outage of ['frozen', 'killed']) {
      expect(await burst(limiter, 110, `before ${outage}`)).toEqual({ allowed: 100, degraded: 0 });
      const end = await OUTAGES[outage](servers);
      expect(await burst(limiter, 5, outage)).toEqual({ allowed: 5, degraded: 5 });
      expect(await atOnce(burst(limiter, 5, outage))).toEqual({ allowed: 5, degraded: 5 });
      await end();
      expect(await limiter.up()).toBeLessThan(RECOVERY_MS + MARGIN_MS);
      expect(await limiter.left(outage)).toBe(100);
    }
  });

  test('keyPrefix and the database apply to every key', async () => {
    const { redis } = await proxiedRedis();
    const client = keep(new Redis(redis.url, { keyPrefix: 'app:' }));
    await client.select(2);
    const limiter = await connected(
      client,
      { api: { algorithm: 'sliding-log', limit: 5, window: '1h' } },
      PATIENT,
    );
    await limiter.consume('api', 'k');
    await limiter.setMode('api', 'enforce');
    expect(await redis.admin.dbsize()).toBe(0);
    await redis.admin.select(2);
    const keys = await redis.admin.keys('*');
    expect(keys).toContain('app:wg:{key:k}:api');
    expect(keys.filter((key) => !key.startsWith('app:wg:'))).toEqual([]);
  });

  test.each([
    ['blocked', (client) => void client.blpop('jobs', 0).catch(() => undefined)],
    ['subscribed', (client) => client.subscribe('news')],
    ['in a transaction', (client) => client.multi({ pipeline: false })],
  ])('a client that is %s holds up no decision', async (_, occupy) => {
    const { redis } = await proxiedRedis();
    const client = keep(new Redis(redis.url));
    const limiter = await connected(client, API, PATIENT);
    await client.ping();
    await occupy(client);
    expect(await burst(limiter, 5)).toEqual({ allowed: 5, degraded: 0 });
  });

  test("the client's own timeouts do not turn our stall into an outage", async () => {
    const { redis } = await proxiedRedis();
    const limiter = await connected(
      keep(new Redis(redis.url, { commandTimeout: 100, socketTimeout: 100 })),
      API,
      PATIENT,
    );
    const calls = burst(limiter, 64);
    setImmediate(() => stall(300));
    expect(await calls).toEqual({ allowed: 64, degraded: 0 });
  });

  test('closing the limiter leaves the client open, and closing the client ends our connection', async () => {
    const { redis } = await proxiedRedis();
    const retryStrategy = jest.fn(() => 50);
    const client = keep(new Redis(redis.url, { retryStrategy }));
    const connections = async () => (await redis.admin.client('LIST')).trim().split('\n').length;
    await (await connected(client, API, PATIENT)).close();
    expect(await client.ping()).toBe('PONG');
    await until(async () => (await connections()) === 2);

    const limiter = await connected(client, API, PATIENT);
    await client.quit();
    await until(async () => (await connections()) === 1);
    expect(await burst(limiter, 1)).toEqual({ allowed: 1, degraded: 1 });
    await client.connect();
    await limiter.up();
    expect(retryStrategy).not.toHaveBeenCalled();
  });
});
