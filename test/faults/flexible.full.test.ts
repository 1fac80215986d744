import { flexibleStore } from '@weirgate/core/flexible';
import { Pool } from 'pg';
import { RateLimiterMemory, RateLimiterPostgres } from 'rate-limiter-flexible';
import { startPostgres } from '../support/postgres';
import { startProxy } from '../support/proxy';
import {
  afterTest,
  atOnce,
  burst,
  forTest,
  lasting,
  MARGIN_MS,
  openOn,
  PATIENT,
  RECOVERY_MS,
  runNode,
  stall,
  tally,
  timed,
  TIMEOUT_MS,
  times,
  until,
} from './harness';

const window = (limit, more?) => lasting(limit, { algorithm: 'fixed-window', ...more });
const POLICIES = { api: window(10), wide: window(100) };
const EXACT = { code: 0, output: '100 allowed, 0 degraded' };

describe('on PostgreSQL', () => {
  let postgres;
  let tables = 0;
  beforeAll(async () => (postgres = await startPostgres()), 600_000);
  afterAll(() => postgres.stop());

  function pool(settings = {}) {
    const opened = new Pool({ ...postgres.settings, ...settings });
    opened.on('error', () => undefined);
    afterTest(() => void opened.end());
    return opened;
  }
  function open(storeClient, options = {}) {
    const table = `t${++tables}`;
    const create = (given) => new RateLimiterPostgres({ ...given, storeClient });
    const store = flexibleStore(create, { prefix: table, timeout: `${TIMEOUT_MS}ms`, ...options });
    return Object.assign(openOn(store, POLICIES, { instances: 1 }), { table });
  }

  test('four processes that start at once on an empty database admit exactly the limit', async () => {
    expect(await runNode(['flexible-worker.cjs', JSON.stringify(postgres.settings)]).ended).toEqual(EXACT);
  });

  test('a refusal spends nothing, alone or beside another limit', async () => {
    const limiter = open(pool(), PATIENT);
    const allowed = [];
    for (const cost of [8, 5, 1, 11])
      allowed.push((await limiter.consume('api', 'k', { cost })).reason ?? true);
    expect(allowed).toEqual([true, 'rate', true, 'too-costly']);
    const both = () => limiter.consumeAll(['api', 'wide'].map((policy) => ({ policy, key: 'pair' })));
    expect(tally(await times(40, both))).toEqual({ allowed: 10, degraded: 0 });
    expect([await limiter.left('pair'), await limiter.left('pair', 'wide')]).toEqual([0, 90]);
  });

  test('refunds, settling and resets work, give no credit, and every row expires', async () => {
    const admin = pool();
    const limiter = open(admin, PATIENT);
    const [first, second, third] = await times(3, () => limiter.consume('api', 'k', { cost: 2 }));
    await Promise.all([first.refund(), first.refund(), second.settle(5)]);
    expect(await limiter.left('k')).toBe(3);
    await limiter.reset('api', 'k');
    await third.refund();
    expect(await burst(limiter, 15)).toEqual({ allowed: 10, degraded: 0 });
    await expect(limiter.block('api', 'k', '1m')).rejects.toThrow(/keeps no blocks/);
    expect((await admin.query(`SELECT * FROM ${limiter.table} WHERE expire IS NULL`)).rows).toEqual([]);
  });

  test.each([
    ['cut off', (proxy) => proxy.refuse()],
    ['late', (proxy) => proxy.hold('requests')],
  ])('%s, it limits locally, returns, and keeps no late charge', async (_, begin) => {
    const proxy = await forTest(startProxy(postgres.port));
    const limiter = open(pool({ port: proxy.port }));
    await until(async () => !(await limiter.peek('api', 'k')).degraded);
    begin(proxy);
    const [first, waitedMs] = await timed(() => burst(limiter, 4));
    expect(first).toEqual({ allowed: 4, degraded: 4 });
    expect(waitedMs).toBeLessThan(TIMEOUT_MS + MARGIN_MS);
    expect(await atOnce(burst(limiter, 20))).toEqual({ allowed: 6, degraded: 20 });
    proxy.heal();
    expect(await limiter.up()).toBeLessThan(RECOVERY_MS + MARGIN_MS);
    await until(async () => (await limiter.left('k')) === 10);
  });

  test('an app boots with the database down, and the table is made later, and again if it is dropped', async () => {
    const proxy = await forTest(startProxy(postgres.port));
    proxy.refuse();
    const limiter = open(pool({ port: proxy.port }), PATIENT);
    expect(await burst(limiter, 12)).toEqual({ allowed: 10, degraded: 12 });
    proxy.heal();
    await limiter.up();
    expect(await burst(limiter, 12)).toEqual({ allowed: 10, degraded: 0 });
    await pool().query(`DROP TABLE ${limiter.table}`);
    await limiter.down();
    await limiter.up();
    expect(await limiter.left('k')).toBe(10);
  });

  test('a call that waits on a locked row is given up alone, and its charge taken off', async () => {
    const admin = pool({ max: 1 });
    const limiter = open(pool());
    await until(async () => !(await limiter.consume('api', 'locked', { cost: 3 })).degraded);
    const events = [...limiter.events];
    await admin.query(`BEGIN; SELECT * FROM ${limiter.table} WHERE points = 3 FOR UPDATE`);
    let decision;
    void limiter.consume('api', 'locked').then((made) => (decision = made));
    const waitedMs = await until(async () => (await limiter.left('other')) && decision);
    expect(decision).toMatchObject({ allowed: true, degraded: true });
    expect(waitedMs).toBeLessThan(3 * TIMEOUT_MS + MARGIN_MS);
    expect(limiter.events).toEqual(events);
    // The waiting charge is first in line for the row, so the second statement sees it land.
    await admin.query(`COMMIT; UPDATE ${limiter.table} SET points = points`);
    await until(async () => (await limiter.left('locked')) === 7);
  });

  test('a flood on one row, and a stall of our own in the middle of it, degrade nothing', async () => {
    const limiter = open(pool());
    await until(async () => !(await limiter.peek('api', 'k')).degraded);
    setTimeout(stall, 20, 4 * TIMEOUT_MS);
    expect(await burst(limiter, 1000, 'k', 'wide')).toEqual({ allowed: 100, degraded: 0 });
  });

  test('a database or a right that is missing is a loud error', async () => {
    await pool().query('CREATE ROLE reader LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC');
    await expect(open(pool({ user: 'reader' }), PATIENT).ready()).rejects.toThrow(
      /permission denied.*MISCONFIGURED/,
    );
    await expect(open(pool({ database: 'absent' }), PATIENT).ready()).rejects.toThrow(
      /"absent".*MISCONFIGURED/,
    );
  });
});

describe('without a database', () => {
  const inMemory = (options) => new RateLimiterMemory(options);

  test("four workers of Node's cluster admit exactly the limit", async () => {
    expect(await runNode(['flexible-worker.cjs']).ended).toEqual(EXACT);
  });

  test('instances learn their number', async () => {
    let shared;
    const policies = { api: window(10, { window: '1h' }) };
    const fleet = [1, 2, 3].map(() =>
      openOn(
        flexibleStore((options) => (shared ??= inMemory(options)), PATIENT),
        policies,
      ),
    );
    await until(() => fleet.every((limiter) => limiter.status().instances === 3));
  });

  test.each([
    [lasting(10), /cannot run 'token-bucket'/],
    [window(10, { lockout: { base: '1m' } }), /cannot run a lockout/],
    [window(10, { window: 'calendar-month' }), /over 24 days/],
  ])('%j is refused at start-up', (api, message) => {
    expect(() => openOn(flexibleStore(inMemory), { api })).toThrow(message);
  });
});
