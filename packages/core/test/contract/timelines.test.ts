// Published examples, and faults that other limiters shipped, as timelines on both stores.
import { burst, RATE_ALGORITHMS, STORES, useStores } from './stores';

const { open } = useStores();

describe.each(STORES)('on %s', (kind) => {
  const one = (policy, options?) => {
    const { limiter, clock } = open(kind, { p: policy }, options);
    const startMs = clock.now();
    const at = (ms, cost = 1, key = 'k') => {
      clock.set(startMs + ms);
      return limiter.consume('p', key, { cost });
    };
    return { limiter, clock, at };
  };

  test("Cloudflare's sliding window: 42 x 0.75 + 18 is 49.5, so one more of 50 is over", async () => {
    const { at } = one({ algorithm: 'sliding-window', limit: 50, window: '1m' });
    await at(0, 42);
    expect(await at(75_000, 18)).toMatchObject({ allowed: true, remaining: 0 });
    expect(await at(75_000)).toMatchObject({ allowed: false, retryAfterMs: 715 });
  });

  test("redis-cell's README: 16 at 30 a minute leaves 15, and is full in 2 s", async () => {
    const { at } = one({ algorithm: 'gcra', limit: 30, window: '60s', capacity: 16 });
    expect(await at(0)).toMatchObject({ allowed: true, remaining: 15, resetMs: 2000 });
  });

  test("Go's rate package: of 15 callers at once, a burst of 5 passes; over time, burst plus rate", async () => {
    const { limiter, clock } = one({ limit: 10, window: '1s', capacity: 5 });
    expect(await burst(limiter, 'p', 'k', 15)).toBe(5);
    let admitted = 0;
    for (let tick = 0; tick < 100; tick++) {
      clock.advance(70);
      admitted += await burst(limiter, 'p', 'k', 2);
    }
    expect(admitted).toBe(70);
  });

  test("Stripe's sample: 100 a second with a capacity of 500", async () => {
    const { at } = one({ limit: 100, window: '1s', capacity: 500 });
    expect(await at(0, 500)).toMatchObject({ allowed: true, resetMs: 5000 });
    expect(await at(1000, 101)).toMatchObject({ allowed: false, remaining: 100, retryAfterMs: 10 });
  });

  test('nginx at 2r/s with burst=5: six leave half a second apart, and two are refused', async () => {
    const { at } = one({ algorithm: 'leaky-bucket', limit: 2, window: '1s', maxWait: '2500ms' });
    const decisions = await Promise.all(Array.from({ length: 8 }, () => at(0)));
    expect(decisions.map((each) => (each.allowed ? each.delayMs : each.reason))).toEqual([
      0,
      500,
      1000,
      1500,
      2000,
      2500,
      'rate',
      'rate',
    ]);
  });

  test('a burst refused by the second does not drain the minute', async () => {
    const { limiter } = open(kind, {
      second: { limit: 10, window: '1s' },
      minute: { limit: 100, window: '1m' },
    });
    const both = () =>
      limiter.consumeAll([
        { policy: 'second', key: 'k' },
        { policy: 'minute', key: 'k' },
      ]);
    const decisions = await Promise.all(Array.from({ length: 100 }, both));
    expect(decisions.filter((each) => each.allowed)).toHaveLength(10);
    expect((await limiter.peek('minute', 'k')).remaining).toBe(90);
  });

  test.each(RATE_ALGORITHMS.slice(0, 4))(
    '%s: of costs 8, 5 and 1 under 10, only the 5 is refused',
    async (algorithm) => {
      const { at } = one({ algorithm, limit: 10, window: '1m' });
      expect((await at(0, 8)).allowed).toBe(true);
      expect(await at(0, 5)).toMatchObject({ allowed: false, remaining: 2 });
      expect(await at(0, 1_000_000)).toMatchObject({ reason: 'too-costly', retryAfterMs: Infinity });
      expect(await at(0, 1)).toMatchObject({ allowed: true, remaining: 1 });
    },
  );

  test.each(RATE_ALGORITHMS)('%s: a limit of 0 refuses everything', async (algorithm) => {
    const { at } = one({ algorithm, limit: 0, window: '1m' });
    expect([await at(0), await at(0, 0)]).toMatchObject([
      { allowed: false, remaining: 0 },
      { allowed: false },
    ]);
  });

  test('a sliding window slides: 50 before and 10 now, a tenth in, leaves 45', async () => {
    const { at } = one({ algorithm: 'sliding-window', limit: 100, window: '10s' });
    await at(0, 50);
    expect((await at(11_000, 10)).remaining).toBe(45);
  });

  test('a drained bucket refills by elapsed time, not at once', async () => {
    const { at } = one({ limit: 1, window: '1s', capacity: 100 });
    await at(0, 100);
    expect(await at(1000, 100)).toMatchObject({ allowed: false, remaining: 1, retryAfterMs: 99_000 });
  });

  test('a refusal is no penalty, and state lapses with no timer', async () => {
    const { at } = one({ limit: 1, window: '2s' });
    expect(
      [await at(0), await at(1500), await at(2200), await at(60_000)].map((each) => each.allowed),
    ).toEqual([true, false, true, true]);
  });

  test("another key's call does not move a key's window", async () => {
    const { at } = one({ algorithm: 'sliding-log', limit: 1, window: '10s' });
    await at(0, 1, 'a');
    await at(7000, 1, 'b');
    expect(await at(12_000, 1, 'b')).toMatchObject({ allowed: false, retryAfterMs: 5000 });
  });

  test.each([
    ['calendar-day', '2031-03-09T23:59:59.999Z', '2031-03-10'],
    ['calendar-month', '2032-02-01T00:00:00.000Z', '2032-03-01'],
    ['calendar-month', '2100-02-28T12:00:00.000Z', '2100-03-01'],
    ['calendar-month', '2030-12-31T23:59:59.999Z', '2031-01-01'],
  ])('a %s quota spent at %s is whole again on %s', async (window, spent, whole) => {
    const waitMs = Date.parse(whole) - Date.parse(spent);
    const { at } = one({ limit: 1, window }, { startMs: Date.parse(spent) });
    await at(0);
    expect(await at(0)).toMatchObject({ reason: 'quota', retryAfterMs: waitMs });
    expect([await at(waitMs - 1), await at(waitMs)].map((each) => each.allowed)).toEqual([false, true]);
  });

  test('every month for eight years ends where Date says', async () => {
    const { limiter, clock } = one({ limit: 9, window: 'calendar-month' });
    for (let month = 0; month < 96; month++) {
      const endMs = Date.UTC(2030, month + 1);
      for (const ms of [Date.UTC(2030, month), endMs - 1]) {
        clock.set(ms);
        expect((await limiter.consume('p', 'k')).resetMs).toBe(endMs - ms);
      }
    }
  });

  test('the same limit named twice in one decision is charged for the sum', async () => {
    const { limiter } = one({ limit: 10, window: '1m' });
    const twice = (cost) =>
      limiter.consumeAll([
        { policy: 'p', key: 'k', cost },
        { policy: 'p', key: 'k', cost },
      ]);
    expect(await twice(3)).toMatchObject({ allowed: true, remaining: 4 });
    expect(await twice(3)).toMatchObject({ allowed: false, remaining: 4 });
  });

  test('shortening the window in a deploy does not turn a fraction into a debt', async () => {
    const { limiter, at } = one({ limit: 10, window: '1h' });
    await at(0);
    await at(1000);
    limiter.update({ p: { limit: 10, window: '1s' } });
    expect((await limiter.peek('p', 'k')).remaining).toBe(8);
  });
});
