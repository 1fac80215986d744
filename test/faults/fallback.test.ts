// What one instance decides while Redis is away.
import { burst, connected, lasting, PATIENT, proxiedRedis } from './harness';

async function setUp(policies, options = {}) {
  const { redis, proxy } = await proxiedRedis();
  const limiter = await connected(proxy.url, policies, { ...PATIENT, ...options });
  const fail = async () => {
    proxy.refuse();
    await limiter.peek(Object.keys(policies)[0], 'anyone');
  };
  const recover = () => (proxy.heal(), limiter.up());
  return { limiter, fail, recover, another: () => connected(redis.url, policies, PATIENT) };
}

describe('failure modes', () => {
  const policies = Object.fromEntries(
    ['local', 'open', 'closed'].map((mode) => [mode, lasting(2, { onStoreFailure: mode })]),
  );
  const all = (...names) => names.map((policy) => ({ policy, key: 'k' }));

  test('local counts, open passes and closed refuses', async () => {
    const { limiter, fail } = await setUp(policies);
    await fail();
    expect(await burst(limiter, 5, 'k', 'local')).toEqual({ allowed: 2, degraded: 5 });
    expect(await burst(limiter, 5, 'k', 'open')).toEqual({ allowed: 5, degraded: 5 });
    expect(await limiter.consume('closed', 'k')).toMatchObject({
      allowed: false,
      reason: 'store-unavailable',
      degraded: true,
    });
    for (const policy of ['local', 'open'])
      expect((await limiter.consume(policy, 'new', { cost: 3 })).reason).toBe('too-costly');
  });

  test('in one decision closed wins, and its refusal spends nothing', async () => {
    const { limiter, fail } = await setUp(policies);
    await fail();
    expect((await limiter.consumeAll(all('local', 'open', 'closed'))).reason).toBe('store-unavailable');
    expect(await limiter.consumeAll(all('open', 'local'))).toMatchObject({ allowed: true, remaining: 1 });
    await limiter.consume('local', 'k');
    expect((await limiter.consumeAll(all('open', 'local'))).reason).toBe('rate');
    expect((await limiter.consumeAll(all('local', 'closed'))).reason).toBe('store-unavailable');
  });

  test('a shadow policy that fails closed refuses nobody', async () => {
    const { limiter, fail } = await setUp({
      trial: lasting(2, { onStoreFailure: 'closed', mode: 'shadow' }),
    });
    await fail();
    expect(await burst(limiter, 5, 'k', 'trial')).toEqual({ allowed: 5, degraded: 5 });
  });
});

describe('refusals that this instance has seen stand', () => {
  test.each(['local', 'open'])('a block, under %s, whoever set it', async (onStoreFailure) => {
    const { limiter, fail, another } = await setUp({ api: lasting(10, { onStoreFailure }) });
    await (await another()).block('api', 'theirs', '1h');
    await limiter.consume('api', 'theirs');
    for (const key of ['ours', 'lifted']) await limiter.block('api', key, '1h');
    await limiter.unblock('api', 'lifted');
    await limiter.consume('api', 'ours', { cost: 11 });
    await fail();
    for (const key of ['theirs', 'ours']) {
      const decision = await limiter.peek('api', key);
      expect(decision).toMatchObject({ reason: 'blocked', degraded: true });
      expect(decision.retryAfterMs).toBeGreaterThan(3_500_000);
    }
    expect((await limiter.consume('api', 'lifted')).allowed).toBe(true);
  });

  test('a lockout, until it ends', async () => {
    let nowMs = Date.now();
    const login = { limit: 2, window: '1s', lockout: { base: '1m' } };
    const { limiter, fail } = await setUp({ login }, { clock: () => nowMs });
    await burst(limiter, 3, 'k', 'login');
    await fail();
    nowMs += 59_999;
    expect(await limiter.consume('login', 'k')).toMatchObject({
      reason: 'lockout',
      retryAfterMs: 1,
      degraded: true,
    });
    nowMs += 1;
    expect((await limiter.consume('login', 'k')).allowed).toBe(true);
  });

  test('a quota that is spent, or too low for the request, until its period ends', async () => {
    let nowMs = Date.UTC(2030, 0, 1, 23);
    const { limiter, fail } = await setUp(
      { daily: { limit: 100, window: 'calendar-day' } },
      { clock: () => nowMs },
    );
    const spend = (key, cost) => limiter.consume('daily', key, { cost });
    await spend('spent', 100);
    await spend('low', 97);
    await spend('low', 5);
    await fail();
    nowMs += 60_000;
    const refusal = { reason: 'quota', degraded: true, retryAfterMs: 59 * 60_000 };
    expect(await spend('spent', 1)).toMatchObject(refusal);
    expect(await spend('low', 5)).toMatchObject({ ...refusal, remaining: 3 });
    expect((await spend('low', 3)).allowed).toBe(true);
    nowMs += 59 * 60_000;
    expect((await spend('spent', 1)).allowed).toBe(true);
  });
});

describe('changes during an outage', () => {
  test('reset, block and unblock fail with a code', async () => {
    const { limiter, fail } = await setUp({ api: lasting(10) });
    await fail();
    for (const change of ['reset', 'block', 'unblock']) {
      await expect(limiter[change]('api', 'k', '1h')).rejects.toMatchObject({
        code: 'WEIRGATE_STORE_UNAVAILABLE',
      });
    }
  });

  test('a charge is refunded where it was made', async () => {
    const { limiter, fail, recover } = await setUp({ api: lasting(10) });
    const [shared] = [await limiter.consume('api', 'k', { cost: 2 }), await limiter.consume('api', 'k')];
    await fail();
    const local = await limiter.consume('api', 'k', { cost: 4 });
    await shared.refund();
    expect((await limiter.peek('api', 'k')).remaining).toBe(6);
    await recover();
    await local.refund();
    expect(await limiter.left('k')).toBe(9);
    await fail();
    expect((await limiter.peek('api', 'k')).remaining).toBe(10);
  });

  test('slots are limited at the share, and one released meanwhile is free when Redis returns', async () => {
    const { limiter, fail, recover } = await setUp(
      { api: { algorithm: 'concurrency', limit: 4, lease: '1h' } },
      { instances: 2 },
    );
    const before = await limiter.consume('api', 'k');
    await fail();
    const during = await limiter.consume('api', 'k');
    expect(await burst(limiter, 5)).toEqual({ allowed: 1, degraded: 5 });
    await Promise.all([before.release(), during.release()]);
    expect(await burst(limiter, 5)).toEqual({ allowed: 1, degraded: 5 });
    await recover();
    expect(await limiter.left('k')).toBe(4);
  });
});
