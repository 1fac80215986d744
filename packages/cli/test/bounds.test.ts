import fc from 'fast-check';
import { createPeaks } from '../src/replay/peaks';
import { createTally } from '../src/replay/tally';
import { createTimeOrder, MIN_HELD_LINES } from '../src/replay/time-order';
import { createTimeline } from '../src/replay/timeline';

test('the reorder buffer sorts a long jittered stream while holding only its recent part', () => {
  const visited: number[] = [];
  const order = createTimeOrder(60_000, ({ timeMs }) => visited.push(timeMs));
  const add = (timeMs: number) =>
    order.add({ timesMs: [timeMs], clients: [], targets: [], statuses: [] }, timeMs);
  let mostHeld = 0;
  let taken = 0;
  for (let index = 0; index < 300_000; index++) {
    const timeMs = index * 10 - ((index * 7919) % 60_000);
    taken += 1 - add(timeMs);
    mostHeld = Math.max(mostHeld, taken - visited.length);
  }
  expect(add(0)).toBe(1);
  order.finish();
  expect(visited).toHaveLength(300_000);
  expect(visited.findIndex((timeMs, index) => timeMs < visited[index - 1])).toBe(-1);
  expect(mostHeld).toBeLessThanOrEqual(1.5 * MIN_HELD_LINES);
});

test('a full tally keeps its heavy rows and says that it is no longer exact', () => {
  const tally = createTally(
    10,
    (key) => ({ key, count: 0 }),
    (a, b) => b.count - a.count,
  );
  tally.row('heavy').count += 5;
  expect(tally.exact).toBe(true);
  for (let index = 0; index < 1000; index++) tally.row(`light ${index}`).count++;
  expect(tally.size).toBeLessThanOrEqual(10);
  expect(tally.top(1)).toEqual([{ key: 'heavy', count: 5 }]);
  expect(tally.exact).toBe(false);
});

test('the timeline widens its slices and loses no count', () => {
  const timeline = createTimeline();
  for (let index = 0; index < 50_000; index++) timeline.count(1e12 + index * 7000, index % 10 === 0);
  const { stepMs, slices } = timeline.summary().timeline;
  expect(stepMs).toBe(3_600_000);
  expect(slices.reduce((sum, slice) => sum + slice.requests, 0)).toBe(50_000);
  expect(slices.reduce((sum, slice) => sum + slice.refused, 0)).toBe(5000);
});

test('peaks equal a count over every stretch', () => {
  const request = fc.record({ client: fc.constantFrom('a', 'b', 'c'), timeMs: fc.nat(300) });
  const property = fc.property(fc.array(request, { minLength: 1, size: 'medium' }), (requests) => {
    const spansMs = [5, 20, 60];
    const peaks = createPeaks(spansMs, 3);
    for (const { client, timeMs } of requests.sort((a, b) => a.timeMs - b.timeMs))
      peaks.count(client, timeMs);
    for (const found of peaks.finish().sample) {
      const times = requests.filter(({ client }) => client === found.client).map(({ timeMs }) => timeMs);
      const most = (span: number) =>
        Math.max(...times.map((from) => times.filter((t) => t >= from && t < from + span).length));
      expect(found.peaks).toEqual(spansMs.map(most));
    }
  });
  fc.assert(property, { seed: 1 });
});

test('past their bound, peaks come from a fair sample and the highest stay exact', () => {
  const peaks = createPeaks([1000], 1, 1000);
  for (let index = 0; index < 20_000; index++) {
    const requests = index === 777 ? 50 : index % 4 === 0 ? 3 : 1;
    for (let sent = 0; sent < requests; sent++) peaks.count(`10.0.${index >> 8}.${index & 255}`, index * 100);
  }
  const { highest, sample, sampleEvery } = peaks.finish();
  expect(highest).toMatchObject([{ client: '10.0.3.9', peaks: [50] }]);
  expect(sample.length).toBeLessThan(2000);
  expect((sample.length * sampleEvery) / 20_000).toBeCloseTo(1, 0.7);
  expect(sample.filter((client) => client.peaks[0] === 3).length / sample.length).toBeCloseTo(0.25, 1);
});
