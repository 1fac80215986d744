import { burst, RATE_ALGORITHMS, STORES, useStores } from './stores';

const { open } = useStores();

const PLANS = {
  api: {
    by: 'client',
    window: '1m',
    defaultPlan: 'free',
    plans: { free: { limit: 2 }, pro: { limit: 5 }, staff: 'unlimited' },
  },
};

describe.each(STORES)('on %s', (kind) => {
  test('each plan has its own bucket, and an unknown plan gets the default', async () => {
    const { limiter } = open(kind, PLANS);
    expect(await burst(limiter, 'api', 'k', 9)).toBe(2);
    expect(await burst(limiter, 'api', 'k', 9, { plan: 'constructor' })).toBe(0);
    expect(await burst(limiter, 'api', 'k', 9, { plan: 'pro' })).toBe(5);
    expect(await limiter.consume('api', 'k', { plan: 'staff', cost: 1e9 })).toMatchObject({
      allowed: true,
      remaining: Infinity,
    });
  });

  test("an override changes one customer's numbers and keeps what was spent", async () => {
    const { limiter } = open(kind, PLANS);
    await burst(limiter, 'api', 'k', 3);
    expect(await burst(limiter, 'api', 'k', 9, { overrides: { limit: '7', capacity: null } })).toBe(5);
    expect(await burst(limiter, 'api', 'k', 9, { overrides: 'unlimited' })).toBe(9);
    expect(await burst(limiter, 'api', 'k', 9, { overrides: { limit: 7 } })).toBe(0);
    await expect(limiter.consume('api', 'k', { overrides: { limit: -1 } })).rejects.toThrow(
      'overrides.api.limit',
    );
  });

  test("a peek without a customer's overrides loses nothing", async () => {
    const { limiter, clock } = open(kind, PLANS);
    const overrides = { limit: 1, window: '1d' };
    await limiter.consume('api', 'k', { overrides });
    clock.advance(3_600_000);
    await limiter.peek('api', 'k');
    expect((await limiter.consume('api', 'k', { overrides })).allowed).toBe(false);
  });

  test('reset clears every plan of one key, by the key as HTTP makes it', async () => {
    const { limiter } = open(kind, PLANS);
    const spend = (key) =>
      Promise.all(['free', 'pro'].map((plan) => burst(limiter, 'api', key, 9, { plan })));
    await Promise.all([{ user: 7 }, { user: 8 }, { ip: '2001:db8::1' }].map(spend));
    await limiter.reset('api', { user: '7' });
    await limiter.reset('api', { ip: '[2001:DB8:0:ff::9]:443' });
    expect(await spend({ user: 7 })).toEqual([2, 5]);
    expect(await spend({ user: 8 })).toEqual([0, 0]);
    expect(await spend({ ip: '2001:db8::1' })).toEqual([2, 5]);
  });

  test('a block ignores the plan, outlasts traffic and resets, and is never shortened', async () => {
    const { limiter, clock } = open(kind, PLANS);
    await limiter.block('api', 'k', '10m');
    await limiter.block('api', 'k', '1s');
    await limiter.reset('api', 'k');
    clock.advance(599_999);
    for (const plan of ['free', 'pro', 'staff']) {
      expect(await limiter.consume('api', 'k', { plan })).toMatchObject({
        reason: 'blocked',
        retryAfterMs: 1,
        remaining: 0,
      });
    }
    clock.advance(1);
    expect((await limiter.consume('api', 'k')).allowed).toBe(true);
    await limiter.block('api', 'k', 'forever');
    clock.advance(20 * 365 * 86_400_000);
    expect((await limiter.consume('api', 'k')).reason).toBe('blocked');
    await limiter.unblock('api', 'k');
    expect((await limiter.consume('api', 'k')).allowed).toBe(true);
  });

  test('a reset made on another instance shows within a second', async () => {
    const { limiter, join, clock } = open(kind, PLANS);
    await burst(limiter, 'api', 'k', 3);
    await join().reset('api', 'k');
    clock.advance(1000);
    expect((await limiter.consume('api', 'k')).allowed).toBe(true);
  });

  describe.each(RATE_ALGORITHMS.slice(0, 4))('%s', (algorithm) => {
    const policies = { p: { algorithm, limit: 10, window: '1h' } };

    test('a refund does not cross a reset', async () => {
      const { limiter } = open(kind, policies);
      const before = await limiter.consume('p', 'k', { cost: 5 });
      await limiter.reset('p', 'k');
      await limiter.consume('p', 'k', { cost: 10 });
      await before.refund();
      expect((await limiter.peek('p', 'k')).remaining).toBe(0);
    });

    test('overlapping charges that are all refunded build up no debt, however long it goes on', async () => {
      const { limiter, clock } = open(kind, policies);
      const running = [];
      for (let request = 0; request < 300; request++) {
        clock.advance(20_000);
        running.push(await limiter.consume('p', 'k'));
        expect(running.at(-1).allowed).toBe(true);
        if (running.length === 4) await running.splice(request % 2, 1)[0].refund();
      }
      await Promise.all(running.map((decision) => decision.refund()));
      // A bucket may hold back what drained while they overlapped, which here is less than one unit.
      expect((await limiter.peek('p', 'k')).remaining).toBe(algorithm === 'token-bucket' ? 9 : 10);
    });

    test('settle replaces an estimate, up or down, once', async () => {
      const { limiter } = open(kind, policies);
      const left = async () => (await limiter.peek('p', 'k')).remaining;
      const down = await limiter.consume('p', 'k', { cost: 6 });
      await Promise.all([down.settle(2), down.settle(0), down.refund()]);
      expect(await left()).toBe(8);
      await (await limiter.consume('p', 'k', { cost: 0 })).settle({ p: 3 });
      expect(await left()).toBe(5);
      await (await limiter.consume('p', 'k', { cost: 6 })).settle(9);
      await (await limiter.peek('p', 'k', { cost: 0 })).settle(9);
      expect(await left()).toBe(5);
      await (await limiter.consume('p', 'k')).settle(50);
      expect(await limiter.consume('p', 'k')).toMatchObject({ allowed: false, remaining: 0 });
      await expect(down.settle(-1)).rejects.toThrow('WEIRGATE_BAD_COST');
      await expect(down.settle({ q: 1 })).rejects.toThrow('WEIRGATE_UNKNOWN_POLICY');
    });
  });

  test('a leaky bucket gives back only the last turn, so that two never leave together', async () => {
    const { limiter } = open(kind, { p: { algorithm: 'leaky-bucket', limit: 10, window: '1s' } });
    const turns = await Promise.all([0, 1, 2].map(() => limiter.consume('p', 'k')));
    await turns[1].refund();
    const fourth = await limiter.consume('p', 'k');
    await fourth.refund();
    expect([fourth.delayMs, (await limiter.consume('p', 'k')).delayMs]).toEqual([300, 300]);
  });
});
