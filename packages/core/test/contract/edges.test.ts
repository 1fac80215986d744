// Legal calls at the edges: of time, of size, and of a limiter's life.
import { burst, RATE_ALGORITHMS, STORES, useStores } from './stores';

const { open } = useStores();
const CENTURY_MS = 36_525 * 86_400_000;

describe.each(STORES)('on %s', (kind) => {
  test('a call made before close is answered by the store, even the very first', async () => {
    const { limiter, join } = open(kind, { p: { limit: 5, window: '1h' } });
    const [decision] = await Promise.all([limiter.consume('p', 'k'), limiter.close()]);
    expect(decision).toMatchObject({ allowed: true, degraded: false });
    expect((await join().peek('p', 'k')).remaining).toBe(4);
  });

  test('a switch of mode keeps the policy in force, whatever became of the object that gave it', async () => {
    const policies = { p: { limit: 5, window: '1h' } };
    const { limiter } = open(kind, policies);
    policies.p.window = 'soon';
    expect(() => limiter.update(policies)).toThrow(/window/);
    await limiter.setMode('p', 'shadow');
    expect((await limiter.peek('p', 'k')).limits).toMatchObject([{ shadow: true, windowMs: 3_600_000 }]);
  });

  test('the deepest overdraft is a wait of a century', async () => {
    const { limiter, clock } = open(kind, { p: { limit: 1, window: '1y' } });
    await (await limiter.consume('p', 'k')).settle(1e12);
    expect(await limiter.consume('p', 'k')).toMatchObject({ retryAfterMs: CENTURY_MS, resetMs: CENTURY_MS });
    clock.advance(CENTURY_MS - 1);
    expect(await limiter.consume('p', 'k')).toMatchObject({ allowed: false });
  });

  describe.each(RATE_ALGORITHMS)('%s', (algorithm) => {
    const extra = algorithm === 'leaky-bucket' ? 1 : 0;

    test('runs on a clock that starts at 0', async () => {
      const p = { algorithm, limit: 2, window: '1s', lockout: { base: '5s' } };
      const { limiter, clock } = open(kind, { p }, { startMs: 0 });
      await (await limiter.consume('p', 'k')).refund();
      expect(await burst(limiter, 'p', 'k', 5)).toBe(2 + extra);
      expect(await limiter.consume('p', 'k')).toMatchObject({ reason: 'lockout', retryAfterMs: 5000 });
      clock.advance(5000);
      expect(await burst(limiter, 'p', 'k', 5)).toBe(2 + extra);
    });

    test('is exact at the largest limit', async () => {
      const window = algorithm === 'sliding-log' ? '15m' : '3660d';
      const { limiter, clock } = open(kind, { p: { algorithm, limit: 1e12, window } });
      const cost = 1e12 - 7;
      expect((await limiter.consume('p', 'k', { cost })).remaining).toBe(7 + extra);
      clock.advance((await limiter.consume('p', 'k', { cost })).retryAfterMs - 1);
      expect(await limiter.peek('p', 'k', { cost })).toMatchObject({ allowed: false, retryAfterMs: 1 });
      clock.advance(1);
      expect((await limiter.consume('p', 'k', { cost })).allowed).toBe(true);
    });

    test("a peek without a customer's longer window forgets nothing that they spent", async () => {
      const { limiter, clock } = open(kind, { p: { algorithm, limit: 5, window: '1s' } });
      const overrides = { window: '1h' };
      await limiter.consume('p', 'k', { cost: 5, overrides });
      clock.advance(2000);
      expect((await limiter.peek('p', 'k')).remaining).toBe(5 + extra);
      expect((await limiter.peek('p', 'k', { overrides })).remaining).toBe(extra);
    });
  });
});
