import { burst, STORES, useStores } from './stores';

const { open } = useStores();
const slots = (options) => ({ c: { algorithm: 'concurrency', limit: 2, lease: '1m', ...options } });

describe.each(STORES)('on %s', (kind) => {
  test('slots are shared by the fleet, and a release frees exactly one, once', async () => {
    const { limiter, join } = open(kind, slots({}));
    const other = join();
    const first = await limiter.consume('c', 'k');
    await other.consume('c', 'k');
    expect(await other.consume('c', 'k')).toMatchObject({ reason: 'concurrency', remaining: 0 });
    await Promise.all([first.release(), first.release(), first.refund()]);
    expect(await burst(other, 'c', 'k', 3)).toBe(1);
  });

  test("a dead holder's slot lapses with its lease, and its late release takes nobody else's", async () => {
    const { limiter, clock } = open(kind, slots({ limit: 1 }));
    const dead = await limiter.consume('c', 'k');
    dead.abandon();
    clock.advance(59_999);
    expect(await limiter.consume('c', 'k')).toMatchObject({ allowed: false, retryAfterMs: 1 });
    clock.advance(1);
    expect((await limiter.consume('c', 'k')).allowed).toBe(true);
    await dead.release();
    expect((await limiter.consume('c', 'k')).allowed).toBe(false);
  });

  test('a lease is renewed while it is held, and no longer once it is abandoned', async () => {
    const timers = jest.spyOn(globalThis, 'setInterval');
    const { limiter, clock } = open(kind, slots({ limit: 1 }));
    const [tick] = timers.mock.calls.find(([, intervalMs]) => intervalMs === 5000);
    timers.mockRestore();
    const passThirdOfLease = () => {
      for (let ticks = 0; ticks < 4; ticks++) {
        clock.advance(5000);
        tick();
      }
    };
    const [held, abandoned, released] = await Promise.all(
      ['k', 'a', 'r'].map((key) => limiter.consume('c', key)),
    );
    await released.release();
    abandoned.abandon();
    for (let round = 0; round < 9; round++) {
      passThirdOfLease();
      expect(await limiter.consume('c', 'k')).toMatchObject({ allowed: false, retryAfterMs: 60_000 });
    }
    for (const key of ['a', 'r']) expect((await limiter.peek('c', key)).remaining).toBe(1);
    passThirdOfLease();
    await held.release();
    expect(await burst(limiter, 'c', 'k', 2)).toBe(1);
  });

  test('a refusal by a rate limit takes no slot', async () => {
    const { limiter } = open(kind, { ...slots({ maxWait: '1m' }), rate: { limit: 0, window: '1s' } });
    expect(
      (
        await limiter.consumeAll([
          { policy: 'c', key: 'k' },
          { policy: 'rate', key: 'k' },
        ])
      ).allowed,
    ).toBe(false);
    expect((await limiter.peek('c', 'k')).remaining).toBe(2);
  });

  test('waiters get slots in order, and never more than the cap at once', async () => {
    const { limiter } = open(kind, slots({ maxWait: '20s' }));
    const order = [];
    let running = 0;
    await Promise.all(
      Array.from({ length: 30 }, async (_, index) => {
        const decision = await limiter.consume('c', 'k');
        expect([decision.allowed, ++running <= 2]).toEqual([true, true]);
        order.push(index);
        await new Promise(setImmediate);
        running--;
        await decision.release();
      }),
    );
    expect(order).toEqual([...order].sort((a, b) => a - b));
  });

  test('a waiter gets a slot that another instance releases', async () => {
    const { limiter, join } = open(kind, slots({ limit: 1, maxWait: '20s' }));
    const held = await join().consume('c', 'k');
    const waiting = limiter.consume('c', 'k');
    await limiter.peek('c', 'k');
    await held.release();
    expect((await waiting).allowed).toBe(true);
  });

  test('a waiter leaves when its time is up or it is aborted, and takes no slot', async () => {
    const { limiter } = open(kind, {
      ...slots({ limit: 1, maxWait: '20s' }),
      brief: slots({ limit: 1, maxWait: '30ms' }).c,
    });
    const held = await limiter.consumeAll([
      { policy: 'c', key: 'k' },
      { policy: 'brief', key: 'k' },
    ]);
    const controller = new AbortController();
    const aborted = limiter.consume('c', 'k', { signal: controller.signal });
    expect((await limiter.consume('brief', 'k')).reason).toBe('concurrency');
    controller.abort();
    expect((await aborted).reason).toBe('concurrency');
    await held.release();
    expect((await limiter.peek('c', 'k')).remaining).toBe(1);
  });

  test('past 1,000 waiters a key is refused at once, and closing ends every wait', async () => {
    const { limiter } = open(kind, slots({ limit: 1, maxWait: '1h' }));
    await limiter.consume('c', 'k');
    let ended = 0;
    const waiters = Array.from({ length: 1000 }, () => limiter.consume('c', 'k').finally(() => ended++));
    expect((await limiter.consume('c', 'k')).reason).toBe('concurrency');
    expect(ended).toBe(0);
    await limiter.close();
    expect((await Promise.all(waiters)).some((decision) => decision.allowed)).toBe(false);
  });
});
