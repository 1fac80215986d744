import { AdaptiveLimit } from '../../src/limiter/slots/adaptive-limit';

const SETTINGS = { floor: 4, ceiling: 200, shared: false };
const PRIORITIES = ['low', 'normal', 'high', 'critical'];

function setUp(start, own = {}) {
  const settings = { ...SETTINGS, ...own };
  const limit = new AdaptiveLimit(start);
  /** One period in which up to `demand` requests run at once. */
  function period({ demand = 0, latencyMs = 10, signal = 0, priority = 'normal' } = {}) {
    const slots = Math.min(demand, limit.room(priority, settings));
    limit.take(priority, slots);
    if (slots > 0) limit.sample(latencyMs);
    limit.take(priority, -slots);
    limit.adjust(settings, start, signal);
    return limit.limit;
  }
  const periods = (count, traffic?) => Array.from({ length: count }, () => period(traffic)).at(-1);
  return { limit, period, periods, rooms: () => PRIORITIES.map((each) => limit.room(each, settings)) };
}

test('lower priorities stop short of the limit, and critical work passes them up to the ceiling', () => {
  const { limit, rooms } = setUp(100, { ceiling: 150 });
  expect(rooms()).toEqual([50, 80, 100, 100]);
  limit.take('high', 100);
  expect(rooms()).toEqual([0, 0, 0, 50]);
  expect(setUp(1, { floor: 1 }).rooms()).toEqual([1, 1, 1, 1]);
});

test.each([
  [1, 100],
  [1.01, 90],
  [1.25, 80],
  [Infinity, 50],
])('a signal of %d moves a limit of 100 to %d', (signal, expected) => {
  expect(setUp(100).period({ signal })).toBeCloseTo(expected);
});

test('at the floor, priorities are shed from the lowest up, never critical, and return in turn', () => {
  const { period, rooms } = setUp(4);
  const open = (signal) => (period({ signal }), rooms().filter((room) => room > 0).length);
  expect([2, 2, 2, 2, 0, 0, 0].map(open)).toEqual([3, 2, 1, 1, 2, 3, 4]);
});

test('in use it grows to the ceiling; idle it only returns to where it started', () => {
  const { periods } = setUp(100);
  expect(periods(10, { signal: 2 })).toBe(4);
  expect(periods(100)).toBe(100);
  expect(periods(100, { demand: 1000 })).toBe(200);
});

test('latency above the target is overload, and latency at it is not', () => {
  const { period } = setUp(100, { targetLatencyMs: 50 });
  expect(period({ demand: 1, latencyMs: 50 })).toBe(100);
  expect(period({ demand: 1, latencyMs: 100 })).toBe(50);
});

test('a slow route on a quiet instance is no overload', () => {
  const { period, periods } = setUp(100);
  period({ demand: 2 });
  expect(periods(20, { demand: 10, latencyMs: 500 })).toBe(100);
});

test.each(PRIORITIES)('a flood of %s requests settles near what the server can take', (priority) => {
  const { limit, period } = setUp(101);
  period({ demand: 1 });
  const admitted = Array.from({ length: 200 }, () => {
    const slots = limit.room(priority, SETTINGS);
    period({ demand: slots, priority, latencyMs: 10 * Math.max(1, slots / 10) });
    return slots;
  }).slice(20);
  expect(Math.min(...admitted)).toBeGreaterThanOrEqual(10);
  expect(Math.max(...admitted)).toBeLessThanOrEqual(20);
});
