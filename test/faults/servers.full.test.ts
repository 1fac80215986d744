// Each supported server, as the ACL user that docs/stores.md gives, and TLS.
import { Redis } from 'ioredis';
import { startTlsRedis } from '../support/tls';
import {
  API,
  burst,
  connected,
  forTest,
  freeze,
  keep,
  keysWithoutExpiry,
  lasting,
  open,
  PATIENT,
  proxiedRedis,
  runScript,
  times,
} from './harness';
import { OUTAGES } from './outages';
import { PASSWORD, RIGHTS } from './rights';

const asUser = (url) => url.replace('//', `//weirgate:${PASSWORD}@`);

const policies = {
  ...Object.fromEntries(
    ['token-bucket', 'sliding-window', 'sliding-log', 'fixed-window'].map((algorithm) => [
      algorithm,
      lasting(3, { algorithm }),
    ]),
  ),
  leaky: { algorithm: 'leaky-bucket', limit: 1, window: '1d', maxWait: '2d' },
  slots: { algorithm: 'concurrency', limit: 3 },
  login: lasting(3, { algorithm: 'sliding-log', lockout: { base: '1m' } }),
};

describe.each(['redis-6.2', 'redis-server', 'redis-newest', 'valkey'])('%s', (binary) => {
  async function setUp() {
    const servers = await proxiedRedis({ binary });
    await servers.redis.admin.call('ACL', 'SETUSER', 'weirgate', ...RIGHTS);
    return { ...servers, url: asUser(servers.redis.url) };
  }

  test('runs every algorithm and operation with the documented rights', async () => {
    const { redis, url } = await setUp();
    const limiter = await connected(url, policies, PATIENT);
    for (const policy of Object.keys(policies)) {
      const [first] = await times(3, () => limiter.consume(policy, 'k'));
      expect(await limiter.left('k', policy)).toBe(0);
      await limiter.reset(policy, 'k');
      await first.refund();
      await (await limiter.consume(policy, 'k')).refund();
      await redis.admin.script('FLUSH');
      expect(await burst(limiter, 5, 'k', policy)).toEqual({ allowed: 3, degraded: 0 });
      await limiter.block(policy, 'banned', 'forever');
      expect((await limiter.consume(policy, 'banned')).reason).toBe('blocked');
      await limiter.setMode(policy, 'enforce');
    }
    expect(await keysWithoutExpiry(redis.admin)).toEqual([]);
    expect(await redis.admin.call('ACL', 'LOG')).toEqual([]);
    expect(limiter.logs).toEqual([]);
  }, 600_000);

  test('needs each of those rights, and says so when connecting', async () => {
    const { redis, url } = await setUp();
    for (const right of RIGHTS.filter((word) => word.startsWith('+'))) {
      await redis.admin.call('ACL', 'SETUSER', 'weirgate', ...RIGHTS, right.replace('+', '-'));
      const limiter = open(url, API, PATIENT);
      const code = await limiter.ready().catch((error) => error.code);
      expect([right, code]).toEqual([right, 'WEIRGATE_STORE_MISCONFIGURED']);
      await limiter.close();
    }
  });

  test('charges nothing while frozen, full or read-only, and returns', async () => {
    const servers = await setUp();
    const limiter = await connected(servers.url);
    for (const name of ['frozen', 'out of memory', 'a read-only replica']) {
      const end = await OUTAGES[name](servers);
      expect(await burst(limiter, 5, name)).toEqual({ allowed: 5, degraded: 5 });
      await end();
      await limiter.up();
      expect(await limiter.left(name)).toBe(100);
    }
    expect(limiter.codes()).not.toContain('WEIRGATE_STORE_MISCONFIGURED');
  });
});

describe('TLS', () => {
  test('a client brings its certificate authority, also for reconnecting', async () => {
    const redis = await forTest(startTlsRedis());
    const limiter = await connected(keep(new Redis(redis.url, { tls: { ca: redis.ca } })));
    expect(await burst(limiter, 5)).toEqual({ allowed: 5, degraded: 0 });
    const thaw = freeze(redis);
    expect(await burst(limiter, 5)).toEqual({ allowed: 5, degraded: 5 });
    thaw();
    await limiter.up();
    expect(await limiter.left('k')).toBe(95);
  });

  test('a rediss:// URL works where the certificate is trusted, and is loud where it is not', async () => {
    const redis = await forTest(startTlsRedis());
    const script = `const store = redisStore('${redis.url.replace('rediss', 'REDISS')}', { timeout: '20s' });
      console.log((await createLimiter({ store, policies: ${JSON.stringify(API)} }).consume('api', 'k')).degraded)`;
    const { ended } = runScript(script, { NODE_EXTRA_CA_CERTS: redis.certificateFile });
    expect(await ended).toEqual({ code: 0, output: 'false' });
    await expect(open(redis.url, API, PATIENT).ready()).rejects.toThrow(
      /TLS settings.*WEIRGATE_STORE_MISCONFIGURED/,
    );
  });
});
