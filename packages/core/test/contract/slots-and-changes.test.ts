// Slots and their queues, beside other limits and while the policies change.
import { burst, STORES, useStores } from './stores';

const { open } = useStores();
const slots = (options?) => ({ algorithm: 'concurrency', limit: 1, lease: '1m', maxWait: '3s', ...options });
const all = (...names) => names.map((policy) => ({ policy, key: 'k' }));

/** Settles once the calls made before it have had their first answer. */
const queued = async (limiter) => (await limiter.peek('c', 'other'), new Promise(setImmediate));

describe.each(STORES)('on %s', (kind) => {
  test('a waiter holds none of its other limits, and pays each once when its turn comes', async () => {
    const { limiter } = open(kind, { c: slots(), d: slots(), rate: { limit: 5, window: '1h' } });
    const [c, d] = [await limiter.consume('c', 'k'), await limiter.consume('d', 'k')];
    const waiting = limiter.consumeAll(all('rate', 'c', 'd'));
    await queued(limiter);
    await c.release();
    await queued(limiter);
    expect((await limiter.peek('c', 'k')).remaining).toBe(1);
    expect((await limiter.peek('rate', 'k')).remaining).toBe(5);
    await d.release();
    const decision = await waiting;
    expect(decision.limits.map((limit) => limit.remaining)).toEqual([4, 0, 0]);
    await decision.release();
    expect((await limiter.consumeAll(all('rate', 'c', 'd'))).limits[0].remaining).toBe(3);
  });

  test('a shadow policy queues nobody', async () => {
    const { limiter } = open(kind, { c: slots({ mode: 'shadow', maxWait: '1h' }), d: slots({ limit: 2 }) });
    await limiter.consumeAll(all('c', 'd'));
    const second = await limiter.consumeAll(all('c', 'd'));
    expect(second).toMatchObject({ allowed: true, limits: [{ reason: 'concurrency' }, { remaining: 0 }] });
    await second.release();
    expect((await limiter.peek('c', 'k')).limits[0].remaining).toBe(0);
  });

  test('slots held through an update and a switch still count, and are freed', async () => {
    const { limiter } = open(kind, { c: slots() });
    const held = await limiter.consume('c', 'k');
    limiter.update({ c: slots({ limit: 3, maxWait: undefined }) });
    expect(await burst(limiter, 'c', 'k', 5)).toBe(2);
    await limiter.setMode('c', 'off');
    await held.release();
    await limiter.setMode('c', undefined);
    expect(await burst(limiter, 'c', 'k', 5)).toBe(1);
  });

  test.each([
    ['a raised limit', (limiter) => limiter.update({ c: slots({ limit: 4 }) })],
    ['a switch to shadow', (limiter) => limiter.setMode('c', 'shadow')],
    ['a switch to off', (limiter) => limiter.setMode('c', 'off')],
  ])('%s lets in those who are waiting', async (_, change) => {
    const { limiter } = open(kind, { c: slots() });
    await limiter.consume('c', 'k');
    const admitted = burst(limiter, 'c', 'k', 3);
    await queued(limiter);
    await change(limiter);
    expect(await admitted).toBe(3);
  });

  test('a waiter keeps its overrides through an update, and its policy if that is removed', async () => {
    const { limiter } = open(kind, { c: slots(), d: slots() });
    const overrides = { limit: 2 };
    const held = await limiter.consumeAll([{ policy: 'c', key: 'k', cost: 2, overrides }, ...all('d')]);
    const waiting = [limiter.consume('c', 'k', { overrides }), limiter.consume('d', 'k')];
    await queued(limiter);
    limiter.update({ c: slots({ limit: 9 }) });
    await held.release();
    expect(await Promise.all(waiting)).toMatchObject([
      { allowed: true, remaining: 1 },
      { allowed: true, remaining: 0 },
    ]);
  });

  test('a request that takes no slot does not wait behind those that do', async () => {
    const { limiter } = open(kind, { c: slots() });
    await limiter.consume('c', 'k');
    void limiter.consume('c', 'k');
    await queued(limiter);
    const free = [{ cost: 0 }, { overrides: 'unlimited' }].map((options) =>
      limiter.consume('c', 'k', { ...options, signal: AbortSignal.abort() }),
    );
    expect(await Promise.all(free)).toMatchObject([{ allowed: true }, { allowed: true }]);
  });
});
