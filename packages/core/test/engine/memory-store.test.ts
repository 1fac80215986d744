import { createLimiter, memoryStore } from '@weirgate/core';
import { createTestClock } from '@weirgate/core/testing';
import fc from 'fast-check';
import { hashOf, KeyTable } from '../../src/stores/memory/key-table';
import { holds } from '../contract/arbitraries';
import { burst, RATE_ALGORITHMS } from '../contract/stores';

function open(policies, maxKeys) {
  const clock = createTestClock();
  const store = memoryStore({ clock: clock.now, maxKeys });
  const limiter = createLimiter({ store, policies });
  const flood = (policy, count, name = 'flood') =>
    Promise.all(Array.from({ length: count }, (_, index) => limiter.consume(policy, `${name}${index}`)));
  return { limiter, clock, flood, size: (policy) => store.spaces.get(policy).states.size };
}

test.each(RATE_ALGORITHMS)(
  "%s: a flood of keys frees no limited client and no other policy's key",
  async (algorithm) => {
    const policy = { algorithm, limit: 10, window: '1h' };
    const { limiter, flood, size } = open({ p: policy, other: policy }, 100);
    await burst(limiter, 'p', 'limited', 20);
    const heavy = await limiter.consume('p', 'heavy', { cost: 8 });
    const light = await limiter.consume('other', 'light');
    expect((await flood('p', 5000)).every((decision) => decision.allowed && !decision.degraded)).toBe(true);
    expect(size('p')).toBe(100);
    expect((await limiter.consume('p', 'limited')).allowed).toBe(false);
    expect((await limiter.peek('p', 'heavy')).remaining).toBe(heavy.remaining);
    expect((await limiter.peek('other', 'light')).remaining).toBe(light.remaining);
  },
);

test('a bucket that has nearly refilled goes before one that is still half spent', async () => {
  const { limiter, clock } = open({ p: { limit: 100, window: '100s' } }, 2);
  await burst(limiter, 'p', 'old', 90);
  clock.advance(89_000);
  await limiter.consume('p', 'recent', { cost: 50 });
  await limiter.consume('p', 'new');
  expect((await limiter.peek('p', 'recent')).remaining).toBe(50);
});

test.each([
  ['local', 2, 'rate'],
  ['open', 50, undefined],
  ['closed', 0, 'store-unavailable'],
])('when nothing can be evicted, %s admits %i of 50 new keys', async (onStoreFailure, admitted, reason) => {
  const { limiter, clock, flood } = open({ p: { limit: 2, window: '1h', onStoreFailure } }, 10);
  await flood('p', 10, 'limited');
  await flood('p', 10, 'limited');
  const decisions = await flood('p', 50);
  expect(decisions.filter((decision) => decision.allowed)).toHaveLength(admitted);
  expect(decisions.at(-1)).toMatchObject({ degraded: true, reason });
  expect((await flood('p', 10, 'limited')).some((decision) => decision.allowed)).toBe(false);
  clock.advance(3_600_000);
  expect(await limiter.consume('p', 'later')).toMatchObject({ allowed: true, degraded: false });
});

test('a full policy that fails closed charges no other limit of the decision', async () => {
  const { limiter } = open(
    { full: { limit: 1, window: '1h', onStoreFailure: 'closed' }, p: { limit: 5, window: '1h' } },
    1,
  );
  await limiter.consume('full', 'first');
  expect(
    (
      await limiter.consumeAll([
        { policy: 'p', key: 'k' },
        { policy: 'full', key: 'k' },
      ])
    ).allowed,
  ).toBe(false);
  expect((await limiter.peek('p', 'k')).remaining).toBe(5);
});

test('blocks are never evicted, and one past the bound is refused aloud', async () => {
  const { limiter, flood } = open({ p: { limit: 5, window: '1h' } }, 1);
  await limiter.block('p', 'a', '1h');
  await flood('p', 100);
  await expect(limiter.block('p', 'b', '1h')).rejects.toThrow('WEIRGATE_STORE_FULL');
  expect((await limiter.consume('p', 'a')).reason).toBe('blocked');
});

test('expired keys go in small steps, on one timer for the whole store', async () => {
  jest.useFakeTimers();
  const { clock, flood, size } = open({ p: { limit: 5, window: '1s' } }, 100_000);
  await flood('p', 25_000);
  expect(jest.getTimerCount()).toBe(1);
  clock.advance(1000);
  const sizes = [1, 2, 3].map(() => (jest.advanceTimersToNextTimer(), size('p')));
  jest.useRealTimers();
  expect(sizes).toEqual([15_000, 5000, 0]);
});

test('the key table agrees with a Map through growth, collisions and removals', () =>
  holds(
    fc.array(fc.nat(2500), { minLength: 3000, maxLength: 4000 }),
    fc.boolean(),
    async (numbers, collide) => {
      const table = new KeyTable();
      const present = new Set();
      const hash = (id) => (collide ? hashOf(0, id) & ~0xf : hashOf(0, id));
      const wrong = [];
      for (const id of [...numbers, ...numbers].map(String)) {
        const row = table.find(hash(id), 0, id);
        if (row >= 0 !== present.has(id)) wrong.push(id);
        if (present.delete(id)) table.remove(row);
        else {
          present.add(id);
          table.insert(hash(id), 0, id);
        }
      }
      expect([wrong, table.size]).toEqual([[], 0]);
    },
  ));
