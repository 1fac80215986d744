import fc from 'fast-check';
import { HeavyHitters, MAX_TRACKED, topOf } from '../../src/admin/traffic/heavy-hitters';
import { Recorder } from '../../src/admin/traffic/recorder';
import {
  MAX_LISTED,
  mergeReports,
  readReport,
  STEP_MS,
  STEPS,
  sum,
  WINDOW_MS,
  writeReport,
} from '../../src/admin/traffic/report';

const START_MS = Date.UTC(2030, 0, 1);
const limit = (id, policy = 'api', reason = 'rate'): any => ({ policy, reason, key: { kind: 'user', id } });
const counts = (hitters) => hitters.map(({ id, count }) => [id, count]);

test('in any stream, memory is bounded, no count is too high and none is short by more than its share', () => {
  const stream = fc.array(fc.record({ heavy: fc.nat(20), repeats: fc.nat(60), strangers: fc.nat(1500) }), {
    minLength: 10,
    maxLength: 30,
  });
  fc.assert(
    fc.property(stream, (bursts) => {
      const table = new HeavyHitters();
      const truth = new Map<string, number>();
      let total = 0;
      const add = (id) => {
        table.add('api', { kind: 'user', id }, total++);
        truth.set(id, (truth.get(id) ?? 0) + 1);
      };
      for (const { heavy, repeats, strangers } of bursts) {
        for (let i = 0; i < repeats; i++) add(`heavy-${heavy}`);
        for (let i = 0; i < strangers; i++) add(`stranger-${total}`);
      }
      const found = new Map<string, number>(counts([...table.hitters()]));
      expect(found.size).toBeLessThanOrEqual(MAX_TRACKED);
      const errors = [...truth].map(([id, count]) => count - (found.get(id) ?? 0));
      expect(errors.filter((error) => error < 0 || error > total / (MAX_TRACKED / 2))).toEqual([]);
    }),
    { seed: 5, numRuns: 15 },
  );
});

test('a flood under one policy does not hide the clients of another', () => {
  const hitter = (policy, id, count): any => ({ policy, kind: 'ip', id, count, lastAtMs: 0 });
  const flood = Array.from({ length: 500 }, (_, i) => hitter('edge', `bot-${i}`, 1000 + i));
  const top = topOf([flood, [hitter('api', 'ann', 2)]], 3);
  expect(counts(top)).toEqual([
    ['bot-499', 1499],
    ['bot-498', 1498],
    ['ann', 2],
  ]);
});

test('decisions land in their step, slide with time and leave the window', () => {
  const recorder = new Recorder();
  recorder.record('allowed', limit('ann'), START_MS);
  recorder.record('refused', limit('ann'), START_MS + STEP_MS);
  recorder.record('would-refuse', limit('bob'), START_MS + 10 * 60_000);
  recorder.record('refused', limit('ann'), START_MS + 10 * 60_000);

  const report = recorder.report(START_MS + 10 * 60_000);
  expect(report.traffic[0].allowed.indexOf(1)).toBe(STEPS - 61);
  expect(report.traffic[0].refused.indexOf(1)).toBe(STEPS - 60);
  expect([counts(report.refused), counts(report.wouldRefuse)]).toEqual([[['ann', 2]], [['bob', 1]]]);

  const later = recorder.report(START_MS + WINDOW_MS + 60_000);
  expect([sum(later.traffic[0].allowed), sum(later.traffic[0].refused)]).toEqual([0, 1]);
  expect(counts(later.refused)).toEqual([['ann', 1]]);
  expect(recorder.report(START_MS + 2 * WINDOW_MS)).toMatchObject({
    traffic: [],
    refused: [],
    wouldRefuse: [],
  });
});

test('refusals by an outage are charted, but put nobody on the list', () => {
  const recorder = new Recorder();
  recorder.record('refused', limit('ann', 'login', 'store-unavailable'), START_MS);
  const { traffic, refused } = recorder.report(START_MS);
  expect([sum(traffic[0].refused), refused]).toEqual([1, []]);
});

test('a report stays small whatever the number of clients and policies', () => {
  const recorder = new Recorder();
  for (let i = 0; i < 30_000; i++)
    recorder.record('refused', limit(`${i}`, `p${i % 1000}`), START_MS + i * 20);
  const report = recorder.report(START_MS + 600_000);
  expect(report.refused).toHaveLength(MAX_LISTED);
  expect(writeReport(report).length).toBeLessThan(10_000);
});

test('reports add up across instances that are behind, ahead or long gone', () => {
  const reportAt = (atMs) => {
    const recorder = new Recorder();
    recorder.record('refused', limit('ann'), atMs);
    return readReport(writeReport(recorder.report(atMs)))!;
  };
  const times = [0, -2 * STEP_MS, 5 * STEP_MS, -WINDOW_MS].map((offset) => START_MS + offset);
  const { traffic, refused } = mergeReports(times.map(reportAt), START_MS);
  expect(traffic[0].refused.slice(-3)).toEqual([1, 0, 2]);
  expect(sum(traffic[0].refused)).toBe(3);
  expect(counts(refused)).toEqual([['ann', 3]]);
});

test.each(['', 'text', writeReport({} as never)])('the note %p is passed over', (note) => {
  expect(readReport(note)).toBeUndefined();
});
