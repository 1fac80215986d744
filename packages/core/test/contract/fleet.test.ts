import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { RATE_ALGORITHMS, useStores } from './stores';

const LIMIT = 1000;
const { url } = useStores();
// Ten years, so that nothing refills and no window turns while the test runs.
const policies = {
  ...Object.fromEntries(
    RATE_ALGORITHMS.map((algorithm) => [algorithm, { algorithm, limit: LIMIT, window: '3650d' }]),
  ),
  'leaky-bucket': { algorithm: 'leaky-bucket', limit: 1, window: '1d', maxWait: `${LIMIT - 1}d` },
  concurrency: { algorithm: 'concurrency', limit: LIMIT, lease: '1h' },
};

let workers;
beforeAll(async () => {
  workers = [1, 2, 3, 4].map(() =>
    fork(join(__dirname, 'fleet-worker.cjs'), [JSON.stringify({ url: url(), policies })]),
  );
  await Promise.all(workers.map((worker) => once(worker, 'message')));
});
afterAll(() => workers.forEach((worker) => worker.kill()));

describe.each(Object.keys(policies))(
  '4 processes firing twice the limit of %s admit exactly the limit',
  (policy) => {
    const ones = (count) => Array(count).fill(1);
    test.each([
      ['at a cost of 1', ones(LIMIT / 2)],
      // Each process ends on ones, so that whatever room the larger costs leave is taken.
      [
        'at mixed costs',
        [...Array.from({ length: 64 }, (_, index) => [1, 2, 5, 20][index % 4]), ...ones(52)],
      ],
    ])('%s', async (key, costs) => {
      const replies = workers.map((worker) => once(worker, 'message'));
      for (const worker of workers) worker.send({ policy, key, costs });
      const results = (await Promise.all(replies)).flatMap(([result]) => result);
      expect(results.some((result) => result.degraded)).toBe(false);
      expect(results.reduce((sum, result) => sum + result.admitted, 0)).toBe(LIMIT);
    });
  },
);
