// The bounds in docs/failure-modes.md on what a fleet admits, on a clock that the test moves.
import fc from 'fast-check';
import { burst, connected, PATIENT, proxiedRedis, times } from './harness';

const SECOND_MS = 1000;

async function startFleet(size, policy) {
  const { proxy } = await proxiedRedis();
  let nowMs = Date.UTC(2030, 0, 1);
  jest.spyOn(Date, 'now').mockImplementation(() => nowMs);
  const options = { ...PATIENT, instances: size, clock: () => nowMs };
  const fleet = await times(size, () => connected(proxy.url, { api: policy }, options));
  return {
    async fail() {
      proxy.refuse();
      await Promise.all(fleet.map((limiter) => limiter.peek('api', 'k')));
    },
    async recover() {
      proxy.heal();
      await Promise.all(fleet.map((limiter) => limiter.up()));
    },
    advance: (ms) => (nowMs += ms),
    consume: (instance, key, cost) => fleet[instance].consume('api', key, { cost }),
    /** Offers far more than the limit to every instance, ten times a second. Returns the units admitted. */
    async overload(seconds, cost = 1) {
      let admitted = 0;
      for (let step = 0; step < seconds * 10; step++, nowMs += SECOND_MS / 10) {
        const results = await Promise.all(fleet.map((limiter) => burst(limiter, 8, 'k', 'api', { cost })));
        for (const { allowed } of results) admitted += allowed * cost;
      }
      return admitted;
    },
  };
}

test.each([
  // Algorithm, then the least and the most in 10 s at 20 a second.
  ['token-bucket', 200, 220],
  ['leaky-bucket', 200, 221],
  ['fixed-window', 200, 200],
  ['sliding-log', 200, 200],
  ['sliding-window', 160, 200],
])('in an outage, 4 instances of a %s admit the rate once, not 4 times', async (algorithm, least, most) => {
  const fleet = await startFleet(4, { algorithm, limit: 20, window: '1s' });
  await fleet.fail();
  const admitted = await fleet.overload(10);
  expect(admitted).toBeGreaterThanOrEqual(least);
  expect(admitted).toBeLessThanOrEqual(most);
});

describe('a share of 2.5 and requests that cost 5', () => {
  test('a bucket admits one on each instance, and then keeps to the rate', async () => {
    const fleet = await startFleet(4, { limit: 10, window: '1s' });
    await fleet.fail();
    expect(await fleet.overload(1, 5)).toBe(4 * 5);
    expect(await fleet.overload(20, 5)).toBe(20 * 10);
  });

  test.each(['fixed-window', 'sliding-log'])(
    'a %s admits one on each instance in each window',
    async (algorithm) => {
      const fleet = await startFleet(4, { algorithm, limit: 10, window: '1s' });
      await fleet.fail();
      expect(await fleet.overload(3, 5)).toBe(3 * 4 * 5);
    },
  );
});

test.each([
  ['token-bucket', (spanMs) => (10 * spanMs) / SECOND_MS],
  ['sliding-log', (spanMs) => (spanMs < SECOND_MS ? 0 : Infinity)],
])('no mix of costs and pauses passes the bound of a %s, over any span', async (algorithm, refillIn) => {
  const fleet = await startFleet(3, { algorithm, limit: 10, window: '1s' });
  await fleet.fail();
  const request = fc.record({ pauseMs: fc.nat(100), instance: fc.nat(2), size: fc.nat(9) });
  const traffic = fc.array(request, { minLength: 40, maxLength: 80 });
  let clients = 0;
  const property = fc.asyncProperty(fc.integer({ min: 1, max: 10 }), traffic, async (mostCost, requests) => {
    const key = `c${++clients}`;
    const admitted = [];
    for (const { pauseMs, instance, size } of requests) {
      const [atMs, cost] = [fleet.advance(pauseMs), 1 + (size % mostCost)];
      if ((await fleet.consume(instance, key, cost)).allowed) admitted.push({ atMs, cost });
    }
    expect(admitted).not.toEqual([]);
    const excesses = admitted.flatMap((first, from) => {
      let sum = 0;
      return admitted.slice(from).map(({ atMs, cost }) => (sum += cost) - refillIn(atMs - first.atMs));
    });
    expect(Math.max(...excesses)).toBeLessThanOrEqual(Math.max(10, 3 * mostCost));
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

describe('a store that flaps', () => {
  async function flap(fleet, rounds) {
    const admitted = [];
    while (admitted.length < rounds * 2) {
      admitted.push(await fleet.overload(1));
      await fleet.fail();
      admitted.push(await fleet.overload(1));
      await fleet.recover();
    }
    return admitted;
  }

  test('hands out the local budget once', async () => {
    const fleet = await startFleet(4, { limit: 20, window: '1d' });
    expect(await flap(fleet, 3)).toEqual([20, 20, 0, 0, 0, 0]);
  });

  test('admits at most twice the limit, since each side refills while the other is in use', async () => {
    const fleet = await startFleet(4, { algorithm: 'sliding-log', limit: 20, window: '2s' });
    expect(await flap(fleet, 3)).toEqual([20, 20, 20, 20, 20, 20]);
  });
});
