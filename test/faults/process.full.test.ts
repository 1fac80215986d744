// Real processes on default settings: their event loops, their ends and their deaths.
import { API, connected, PATIENT, proxiedRedis, runScript, until } from './harness';
import { OUTAGES } from './outages';

const limiterOn = (target, policies: any = API) =>
  `const limiter = createLimiter({ store: redisStore(${target}), policies: ${JSON.stringify(policies)}, logger });`;
const STALL = 'const stall = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);';
const COUNT = `const report = (all) =>
  console.log(all.filter((each) => each.allowed).length, all.filter((each) => each.degraded).length);`;

async function outputOf(body, policies?) {
  const { redis } = await proxiedRedis();
  const { code, output } = await runScript(STALL + COUNT + limiterOn(`'${redis.url}'`, policies) + body)
    .ended;
  expect(code).toBe(0);
  return output;
}

describe('no decision is degraded by', () => {
  test('a 300 ms stall at any point of a call', async () => {
    const body = `const all = [];
      for (const later of [(work) => work(), process.nextTick, setImmediate, setTimeout]) {
        const calls = Array.from({ length: 20 }, () => limiter.consume('api', 'k'));
        later(() => stall(300));
        all.push(...(await Promise.all(calls)));
      }
      report(all);`;
    expect(await outputOf(body)).toBe('80 0');
  });

  test('an event loop that stalls on every turn from the start', async () => {
    const body = `let busy = true;
      const spin = () => busy && setImmediate(() => (stall(150), spin()));
      spin();
      const all = await Promise.all(Array.from({ length: 120 }, () => limiter.consume('api', 'k')));
      busy = false;
      report(all);`;
    expect(await outputOf(body)).toBe('100 0');
  });

  test.each([
    ['one key', "'k'", 20_000],
    ['as many keys', "'k' + at", 50_000],
  ])('50,000 calls at once on %s, before the first connection', async (_, key, allowed) => {
    const body = `report(await Promise.all(Array.from({ length: 50000 }, (_, at) => limiter.consume('api', ${key}))));`;
    expect(await outputOf(body, { api: { limit: 20_000, window: '3650d' } })).toBe(`${allowed} 0`);
  });
});

describe('a script that never closes its limiter gets its answers and ends', () => {
  const TWO_CALLS = "report([await limiter.consume('api', 'k'), await limiter.consume('api', 'k')]);";

  test('with Redis up, and a slot still held', async () => {
    expect(await outputOf(TWO_CALLS, { api: { algorithm: 'concurrency', limit: 1 } })).toBe('1 0');
  });

  test.each(['killed', 'frozen'])('with Redis %s', async (name) => {
    const servers = await proxiedRedis();
    await OUTAGES[name](servers);
    const { ended } = runScript(COUNT + limiterOn(`'${servers.redis.url}'`) + TWO_CALLS);
    expect(await ended).toEqual({ code: 0, output: '2 2' });
  });

  test('once it has closed its own client', async () => {
    const { redis } = await proxiedRedis();
    const client = `const client = new (require('ioredis'))('${redis.url}');`;
    const { ended } = runScript(
      `${COUNT} ${client} ${limiterOn('client')} ${TWO_CALLS} await client.quit();`,
    );
    expect(await ended).toEqual({ code: 0, output: '2 0' });
  });
});

describe('leases', () => {
  const policies = { api: { algorithm: 'concurrency', limit: 2, lease: '2s' } };
  const renewals = (proxy) => proxy.timesSent('{key:held}');

  test('outlast their length while the holder lives, and lapse once it is killed', async () => {
    const { redis, proxy } = await proxiedRedis();
    const hold = `limiter.consume('api', 'held', { cost: 2 }); setInterval(() => {}, 1000);`;
    const { child, ended } = runScript(limiterOn(`'${proxy.url}', { timeout: '20s' }`, policies) + hold);
    const witness = await connected(redis.url, policies, PATIENT);
    await until(() => renewals(proxy) >= 2 * 5);
    child.kill('SIGKILL');
    await ended;
    expect(await witness.left('held')).toBe(0);
    await until(async () => (await witness.left('held')) === 2);
    await until(async () => (await redis.admin.keys('*held*')).length === 0);
  });

  test('that lapsed in a long outage are taken again, and released once', async () => {
    const { redis, proxy } = await proxiedRedis();
    const [holder, witness] = [
      await connected(proxy.url, policies, PATIENT),
      await connected(redis.url, policies, PATIENT),
    ];
    const slot = await holder.consume('api', 'held');
    proxy.refuse();
    await until(async () => (await witness.left('held')) === 2);
    proxy.heal();
    await until(async () => (await witness.left('held')) === 1);
    await witness.consume('api', 'held');
    await slot.release();
    expect(await witness.left('held')).toBe(1);
  });
});

test('a fleet stops counting an instance that was killed', async () => {
  const { redis } = await proxiedRedis();
  const { child } = runScript(`${limiterOn(`'${redis.url}'`)} setInterval(() => limiter, 1000);`);
  const survivor = await connected(redis.url, API, PATIENT);
  await until(() => survivor.status().instances === 2);
  child.kill('SIGKILL');
  await until(() => survivor.status().instances === 1);
});
