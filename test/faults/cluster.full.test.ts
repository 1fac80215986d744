import keySlot from 'cluster-key-slot';
import { redisStore } from '@weirgate/core/redis';
import { Cluster as Cluster6 } from 'ioredis';
import { Cluster as Cluster5 } from 'ioredis5';
import { startCluster } from '../support/redis-groups';
import {
  API,
  atOnce,
  burst,
  connected,
  freeze,
  keep,
  keysWithoutExpiry,
  lasting,
  MARGIN_MS,
  open,
  PATIENT,
  RECOVERY_MS,
  tally,
  times,
  until,
} from './harness';
import { PASSWORD, RIGHTS } from './rights';

const slotOf = (key) => keySlot(`key:${key}`);
const policies = { ...API, log: lasting(100, { algorithm: 'sliding-log' }), small: lasting(10) };

describe.each([
  [5, 'redis-6.2', Cluster5],
  [6, 'redis-newest', Cluster6],
])('ioredis %d on a Cluster of %s', (_, binary, Cluster: any) => {
  let cluster;
  beforeAll(async () => (cluster = await startCluster(binary)), 600_000);
  afterAll(() => cluster.stop());

  const client = (options?) =>
    keep(
      new Cluster(cluster.seeds, {
        ...options,
        redisOptions: { disconnectTimeout: 0, ...options?.redisOptions },
      }),
    );
  let keysMade = 0;
  function keyOn(shard) {
    const key = `k${++keysMade}`;
    return cluster.thirdOf(slotOf(key)) === shard ? key : keyOn(shard);
  }

  test('identities spread over the shards, braces or not, and keyPrefix applies', async () => {
    const limiter = open(client({ keyPrefix: 'app:' }), policies, PATIENT);
    const both = (at) => limiter.consumeAll(['api', 'log'].map((policy) => ({ policy, key: `{pin}${at}` })));
    expect(tally(await times(600, both))).toEqual({ allowed: 600, degraded: 0 });
    for (const { admin } of cluster.masters) {
      expect((await admin.keys('app:wg:{key:*}:api')).length).toBeGreaterThan(150);
      expect(await admin.keys('wg:*')).toEqual([]);
      expect(await keysWithoutExpiry(admin)).toEqual([]);
    }
    expect(() => redisStore(client({ keyPrefix: '{app}', lazyConnect: true }))).toThrow(/brace/);
  });

  test('a URL or a plain client aimed at one node is a loud error', async () => {
    const outcomes = await Promise.allSettled(
      cluster.masters.map(({ url }) => open(url, API, PATIENT).ready()),
    );
    for (const outcome of outcomes as any) expect(outcome.reason?.message).toMatch(/pass an ioredis Cluster/);
  });

  test('a wrong password is a loud error, and the documented rights work', async () => {
    for (const { admin } of cluster.masters)
      await admin.call('ACL', 'SETUSER', 'weirgate', ...RIGHTS, '+asking', '+cluster', '+info');
    const as = (password) => client({ redisOptions: { username: 'weirgate', password } });
    await expect(open(as('wrong'), API, PATIENT).ready()).rejects.toThrow(/password.*MISCONFIGURED/);
    const limiter = await connected(as(PASSWORD), API, PATIENT);
    const key = keyOn(0);
    const migration = await cluster.migrate(slotOf(key), cluster.masters[0], cluster.masters[1]);
    expect(await burst(limiter, 5, key)).toEqual({ allowed: 5, degraded: 0 });
    await migration.moveKeys();
    await migration.finish();
  });

  test('an app boots with every node frozen', async () => {
    const thaws = cluster.masters.map(freeze);
    const limiter = open(client());
    expect(await burst(limiter, 5, 'boot')).toEqual({ allowed: 5, degraded: 5 });
    for (const thaw of thaws) thaw();
    await limiter.up();
    expect(await limiter.left('boot')).toBe(100);
  });

  test('a decision across shards never over-admits, and a refused one gives back what it took', async () => {
    const fleet = await times(3, () => connected(client({ lazyConnect: true }), policies, PATIENT));
    const [wide, narrow] = [keyOn(0), keyOn(1)];
    const request = [
      { policy: 'log', key: wide },
      { policy: 'small', key: narrow },
    ];
    expect(tally(await times(60, (at) => fleet[at % 3].consumeAll(request)))).toEqual({
      allowed: 10,
      degraded: 0,
    });
    expect(await fleet[0].left(wide, 'log')).toBe(90);
  });

  test('50,000 calls at once, on as many keys, degrade nothing on default settings', async () => {
    const limiter = await connected(client(), API, { timeout: '100ms' });
    expect(tally(await times(50_000, (at) => limiter.consume('api', `flood${at}`)))).toEqual({
      allowed: 50_000,
      degraded: 0,
    });
  }, 120_000);

  test('the count stays exact at each step of a slot migration', async () => {
    const limiter = await connected(client(), policies, PATIENT);
    const key = keyOn(0);
    const spend = () =>
      times(10, () => limiter.consumeAll(['api', 'log'].map((policy) => ({ policy, key }))));
    const decisions = await spend();
    const migration = await cluster.migrate(slotOf(key), cluster.masters[0], cluster.masters[1]);
    decisions.push(...(await spend()));
    await migration.moveKeys();
    decisions.push(...(await spend()));
    await migration.finish();
    decisions.push(...(await spend()));

    // With its keys on two servers, a call has to wait.
    const back = await cluster.migrate(slotOf(key), cluster.masters[1], cluster.masters[0]);
    await cluster.masters[1].admin.call(
      'MIGRATE',
      '127.0.0.1',
      cluster.masters[0].port,
      `wg:{key:${key}}:api`,
      0,
      20_000,
    );
    const waiting = spend();
    await until(async () =>
      /TRYAGAIN/.test(
        (await Promise.all(cluster.masters.map(({ admin }) => admin.info('errorstats')))).join(),
      ),
    );
    await back.moveKeys();
    await back.finish();
    decisions.push(...(await waiting));

    expect(tally(decisions)).toEqual({ allowed: 50, degraded: 0 });
    expect([await limiter.left(key), await limiter.left(key, 'log')]).toEqual([50, 50]);
    expect(limiter.logs).toEqual([]);
  });

  test('a migration that is stuck degrades only new clients of that slot', async () => {
    const limiter = await connected(client(), policies);
    const key = keyOn(2);
    const migration = await cluster.migrate(slotOf(key), cluster.masters[2], cluster.masters[1]);
    expect(await burst(limiter, 1, key, 'log')).toEqual({ allowed: 1, degraded: 1 });
    expect(await burst(limiter, 1, keyOn(2), 'log')).toEqual({ allowed: 1, degraded: 0 });
    expect(JSON.stringify(limiter.logs)).toContain('WEIRGATE_STORE_BUSY');
    await migration.moveKeys();
    await migration.finish();
    expect(await limiter.left(key, 'log')).toBe(100);
  });

  test('a frozen shard degrades only its own keys, and is charged nothing late', async () => {
    const limiter = await connected(client(), policies);
    const keys = [0, 1, 2].map(keyOn);
    const degradedByShard = async () =>
      (await times(3, (at) => burst(limiter, 5, keys[at]))).map((each) => each.degraded);
    expect(await degradedByShard()).toEqual([0, 0, 0]);
    const thaw = freeze(cluster.masters[1]);
    expect(await degradedByShard()).toEqual([0, 5, 0]);
    expect(await atOnce(burst(limiter, 5, keys[1]))).toEqual({ allowed: 5, degraded: 5 });
    const mixed = await limiter.consumeAll([
      { policy: 'api', key: keys[0] },
      { policy: 'api', key: keys[1], cost: 95 },
    ]);
    expect(mixed).toMatchObject({ reason: 'rate', degraded: true });
    thaw();
    expect(await limiter.up()).toBeLessThan(RECOVERY_MS + MARGIN_MS);
    expect(await times(3, (at) => limiter.left(keys[at]))).toEqual([90, 95, 90]);
    expect(limiter.events).toEqual(['store-down', 'store-up']);
  });

  // Last, since it kills a master.
  test("a dead master's keys return on its promoted replica", async () => {
    const replica = await cluster.addReplica(cluster.masters[2]);
    const limiter = await connected(client());
    const [key, elsewhere] = [keyOn(2), keyOn(0)];
    await burst(limiter, 30, key);
    await until(async () => (await replica.admin.keys(`wg:{key:${key}}:api`)).length);
    await cluster.masters[2].stop();
    expect(await burst(limiter, 5, key)).toEqual({ allowed: 5, degraded: 5 });
    expect(await burst(limiter, 5, elsewhere)).toEqual({ allowed: 5, degraded: 0 });
    const newcomer = open(client());
    await until(async () => !(await newcomer.peek('api', elsewhere)).degraded);

    await replica.admin.cluster('FAILOVER', 'TAKEOVER');
    expect(await limiter.up()).toBeLessThan(RECOVERY_MS + MARGIN_MS);
    await until(async () => !(await limiter.peek('api', key)).degraded);
    expect(await burst(limiter, 100, key)).toEqual({ allowed: 70, degraded: 0 });
    await newcomer.up();
  }, 60_000);
});
