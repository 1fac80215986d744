import fc from 'fast-check';
import { PATTERN_NAMES, VARIANTS } from '../../src/simulator';
import { everyVariant, isAdmitted, trace } from './support';

const NUMBERS = { limit: 60, window: '10s' };
const subject = (variant, numbers = {}) => ({
  name: 'api',
  policy: VARIANTS[variant].policy({ ...NUMBERS, ...numbers }),
});

test('a fixed window passes twice its limit across a boundary, and a sliding log does not', () => {
  expect(trace(subject('fixed-window'), { pattern: 'boundary' }).summary.mostInWindow).toBe(120);
  expect(trace(subject('sliding-log'), { pattern: 'boundary' }).summary.mostInWindow).toBe(60);
});

test.each(['7s', '13m', 'calendar-day', 'calendar-month'])(
  'every boundary burst meets a boundary of %s',
  (window) => {
    const { summary } = trace(subject('fixed-window', { limit: 50, window }), { pattern: 'boundary' });
    expect(summary).toMatchObject({ requests: 300, refused: 0, mostInWindow: 100 });
  },
);

test('a bucket gives a scraper its capacity, and then its refill', () => {
  const { summary } = trace(subject('token-bucket', { capacity: 20 }), { pattern: 'scraper', perSecond: 20 });
  // The last request comes at 59.95 s, when 359.7 have been refilled.
  expect(summary).toMatchObject({
    requests: 1200,
    served: 379,
    refused: 821,
    mostInWindow: 79,
    worstWaitMs: 0,
  });
});

test('a leaky bucket queues up to its longest wait, and lets out no more than the limit', () => {
  const { summary } = trace(subject('leaky-bucket', { maxWait: '2s' }), { pattern: 'scraper' });
  expect(summary).toMatchObject({ worstWaitMs: 2000, mostInWindow: 60, queued: summary.served - 1 });
});

test("a scraper's lockouts grow", () => {
  const numbers = { capacity: 1, lockout: { base: '1s' } };
  const { requests } = trace(subject('lockout', numbers), {
    pattern: 'scraper',
    perSecond: 100,
    durationMs: 21_000,
  });
  const servedAt = requests.filter(isAdmitted).map(({ atMs }) => atMs);
  expect(servedAt.slice(1).map((atMs, index) => Math.floor((atMs - servedAt[index]) / 1000))).toEqual([
    1, 1, 2, 3, 5, 8,
  ]);
});

test('a herd that obeys Retry-After gets in a window at a time', () => {
  const { summary } = trace(subject('fixed-window'), { pattern: 'herd' });
  expect(summary).toMatchObject({ requests: 240 + 180 + 120 + 60, served: 240 });
});

test('a cost spends that many units, and a policy in shadow is simulated as enforced', () => {
  const policy = { ...subject('sliding-log').policy, mode: 'shadow' };
  expect(trace({ name: 'api', policy, cost: 5 }, { pattern: 'scraper' }).summary.mostInWindow).toBe(12);
});

test.each(PATTERN_NAMES.filter((name) => name !== 'scraper'))('%s traffic follows its seed', (pattern) => {
  const run = (seed) => trace(subject('token-bucket'), { pattern, seed }).requests;
  expect(run(7)).toEqual(run(7));
  expect(run(7)).not.toEqual(run(8));
});

test('a summary is what counting its requests one by one gives', () => {
  const cases = fc.record({
    limit: fc.integer({ min: 0, max: 15 }),
    windowMs: fc.integer({ min: 1, max: 5000 }),
    pattern: fc.constantFrom(...PATTERN_NAMES),
    seed: fc.nat(),
  });
  const property = fc.property(cases, ({ limit, windowMs, pattern, seed }) => {
    for (const [, each] of everyVariant({ limit, window: `${windowMs}ms` })) {
      const { summary, requests } = trace(each, { pattern, seed });
      const times = requests.map(({ atMs }) => atMs);
      const starts = requests.filter(isAdmitted).map(({ atMs, delayMs }) => atMs + delayMs);
      const inWindows = starts.map(
        (from) => starts.filter((at) => at >= from && at < from + windowMs).length,
      );
      expect(times).toEqual([...times].sort((a, b) => a - b));
      expect(summary).toEqual({
        requests: requests.length,
        served: starts.length,
        queued: requests.filter(({ delayMs }) => delayMs > 0).length,
        refused: requests.length - starts.length,
        mostInWindow: Math.max(0, ...inWindows),
        worstWaitMs: Math.max(0, ...requests.map(({ delayMs }) => delayMs)),
      });
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});
