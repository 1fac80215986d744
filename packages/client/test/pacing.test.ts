import { AsyncLocalStorage } from 'node:async_hooks';
import fc from 'fast-check';
import {
  advance,
  finish,
  now,
  pacerOf,
  scripted,
  sleep,
  times,
  useVirtualTime,
  virtualStore,
} from './virtual';

useVirtualTime();

test('calls start in order, evenly spaced, 2% under the limit', async () => {
  const pacer = pacerOf({ limit: 10, window: '1s' });
  const starts: number[][] = [];
  await finish(Promise.all(times(25, (index) => pacer.run(() => starts.push([index, now()])))));
  expect(starts).toEqual(times(25, (index) => [index, index * 102]));
});

test('a rate above one call per millisecond is reached', async () => {
  const pacer = pacerOf({ limit: 5000, window: '1s' });
  await finish(Promise.all(times(2500, () => pacer.run(() => {}))));
  expect(now()).toBeGreaterThanOrEqual(500);
  expect(now()).toBeLessThan(526);
});

test('with a capacity, that much goes at once and the rest as the bucket refills', async () => {
  const pacer = pacerOf({ limit: 10, window: '1s', capacity: 4 });
  const { starts, work } = scripted();
  await finish(Promise.all(times(6, () => pacer.run(work))));
  expect(starts).toEqual([0, 0, 0, 0, 102, 204]);
});

test('a cheap call does not overtake a costly one that waits for the bucket', async () => {
  const pacer = pacerOf({ limit: 1000, window: '1s', capacity: 10 });
  const costs: number[] = [];
  await finish(Promise.all([8, 9, 1].map((cost) => pacer.run(() => costs.push(cost), { cost }))));
  expect(costs).toEqual([8, 9, 1]);
});

test('whatever the costs and the fleet, no window holds more than the limit, and each instance keeps its order', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.record({ cost: fc.nat(10), instance: fc.nat(2), takesMs: fc.nat(400) }), { maxLength: 30 }),
      fc.integer({ min: 1, max: 4 }),
      async (calls, concurrency) => {
        const store = virtualStore();
        const fleet = times(3, () => pacerOf({ limit: 10, window: '1s', store, concurrency }));
        const started: { index: number; instance: number; cost: number; atMs: number }[] = [];
        const running = calls.map(({ cost, instance, takesMs }, index) =>
          fleet[instance].run(
            () => {
              started.push({ index, instance, cost, atMs: now() });
              expect(fleet[instance].stats().inFlight).toBeLessThanOrEqual(concurrency);
              return sleep(takesMs);
            },
            { cost },
          ),
        );
        await finish(Promise.all(running));
        for (const first of started) {
          const inWindow = started.filter(({ atMs }) => atMs >= first.atMs && atMs <= first.atMs + 1000);
          expect(inWindow.reduce((sum, { cost }) => sum + cost, 0)).toBeLessThanOrEqual(10);
          const own = started.filter(({ instance }) => instance === first.instance).map(({ index }) => index);
          expect(own).toEqual([...own].sort((a, b) => a - b));
        }
      },
    ),
    { seed: 6, numRuns: 30 },
  ));

test('instances share one pace, and a newcomer does not wait behind a backlog', async () => {
  const store = virtualStore();
  const [bulk, newcomer] = times(2, () => pacerOf({ limit: 10, window: '1s', store }));
  const { starts, work } = scripted();
  const backlog = Promise.all(times(50, () => bulk.run(work)));
  await advance(1000);
  await finish(newcomer.run(work));
  expect(now()).toBe(1122);
  await finish(backlog);
  expect(starts).toEqual(times(51, (index) => index * 102));
});

test('each provider and each credential has its own budget', async () => {
  const store = virtualStore();
  const [first, second] = ['a', 'b'].map((name) => pacerOf({ name, limit: 1, window: '1s', store }));
  const { starts, work } = scripted();
  const calls = [undefined, 'x', 'y', 'x'].map((credential) => first.run(work, { credential }));
  await finish(Promise.all([...calls, second.run(work)]));
  expect(starts).toEqual([0, 0, 0, 0, 1020]);
});

describe('the bulkhead', () => {
  test('caps one provider over all its credentials and leaves another alone', async () => {
    const store = virtualStore();
    const [slow, quick] = ['slow', 'quick'].map((name) =>
      pacerOf({ name, limit: 1000, window: '1s', concurrency: 3, store }),
    );
    const calls = Promise.all(
      times(9, (index) => slow.run(() => sleep(60_000), { credential: `c${index % 2}` })),
    );
    await advance(1000);
    expect(slow.stats()).toEqual({ inFlight: 3, queued: 6 });
    expect(await finish(quick.run(now))).toBe(1000);
    await finish(calls);
    expect(now()).toBeLessThan(181_000);
  });

  test('a credential that waits for its turn holds no slot', async () => {
    const pacer = pacerOf({ limit: 1, window: '1h', concurrency: 1 });
    void times(2, () => pacer.run(now, { credential: 'busy' }));
    await advance(10);
    expect(await finish(pacer.run(now, { credential: 'other' }))).toBe(10);
  });

  test('calls that waited for a slot are still spaced', async () => {
    const pacer = pacerOf({ limit: 10, window: '10s', concurrency: 1 });
    const { starts, work } = scripted();
    const calls = Promise.all(times(3, () => pacer.run(work)));
    await advance(10);
    await finish(Promise.all([calls, pacer.run(() => sleep(4990), { credential: 'slow' })]));
    expect(starts).toEqual([0, 5000, 6020]);
  });
});

describe('the queue', () => {
  test('refuses at once past its bound, and takes calls again as it drains', async () => {
    const pacer = pacerOf({ limit: 1, window: '1s', maxQueue: 2 });
    const accepted = Promise.all(times(2, () => pacer.run(now)));
    await expect(pacer.run(now)).rejects.toMatchObject({ code: 'WEIRGATE_QUEUE_FULL' });
    expect(await finish(accepted)).toEqual([0, 1020]);
    expect(await finish(pacer.run(now))).toBe(2040);
  });

  test('an aborted call leaves at once, never runs, and passes its turn on', async () => {
    const pacer = pacerOf({ limit: 1, window: '1s' });
    const { starts, work } = scripted();
    const controller = new AbortController();
    const addListener = jest.spyOn(controller.signal, 'addEventListener');
    await finish(pacer.run(work));
    const aborted = Promise.allSettled(times(50, () => pacer.run(work, { signal: controller.signal })));
    const last = pacer.run(work);
    await advance(100);
    controller.abort('enough');
    expect(await aborted).toEqual(times(50, () => ({ status: 'rejected', reason: 'enough' })));
    await expect(pacer.run(work, { signal: controller.signal })).rejects.toBe('enough');
    await finish(last);
    expect(starts).toEqual([0, 1020]);
    expect(addListener).toHaveBeenCalledTimes(1);
  });

  test('a fleet whose calls mostly time out in the queue still uses its whole rate', async () => {
    const store = virtualStore();
    const fleet = times(3, () => pacerOf({ limit: 1, window: '1s', store }));
    const { starts, work } = scripted();
    for (let call = 0; call < 300; call++) {
      const controller = new AbortController();
      setTimeout(() => controller.abort(), 450);
      fleet[call % 3].run(work, { signal: controller.signal }).catch(() => {});
      await advance(100);
    }
    expect(starts).toEqual(times(30, (index) => index * 1020));
  });

  test('close fails what waits, and lets what is in flight end', async () => {
    const pacer = pacerOf({ limit: 1, window: '1h' });
    const calls = Promise.allSettled(times(2, () => pacer.run(() => sleep(500).then(now))));
    await advance(10);
    await finish(pacer.close());
    expect(await calls).toMatchObject([{ value: 500 }, { reason: { code: 'WEIRGATE_CLIENT_CLOSED' } }]);
    await expect(pacer.run(now)).rejects.toMatchObject({ code: 'WEIRGATE_CLIENT_CLOSED' });
  });
});

test("a wrapped function keeps its this, arguments, errors and the caller's async context", async () => {
  const pacer = pacerOf({ limit: 10, window: '1s', concurrency: 1 });
  const context = new AsyncLocalStorage<string>();
  const sdk = {
    prefix: 'sdk',
    send: pacer.wrap(
      function (this: { prefix: string }, units: number) {
        if (units === 2) throw new Error('broken');
        return [this.prefix, context.getStore(), now()];
      },
      (units) => ({ cost: units }),
    ),
  };
  const calls = [3, 2, 1].map((units) => context.run(`trace ${units}`, () => sdk.send(units)));
  expect(await finish(Promise.allSettled(calls))).toMatchObject([
    { value: ['sdk', 'trace 3', 0] },
    { reason: { message: 'broken' } },
    { value: ['sdk', 'trace 1', 510] },
  ]);
});
