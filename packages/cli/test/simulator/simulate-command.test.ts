import { scratchFolder, weirgate } from '../run-command';

const config = scratchFolder()(
  'limits.yaml',
  `policies:
  api:
    algorithm: sliding-log
    by: user
    window: 1m
    defaultPlan: free
    plans: { free: { limit: 10 }, pro: { limit: 50 }, staff: unlimited }
  jobs: { algorithm: concurrency, limit: 2, by: ip }
`,
);

const simulate = (line: string) =>
  weirgate([
    'simulate',
    ...line
      .split(' ')
      .filter(Boolean)
      .map((word) => (word === 'FILE' ? config : word)),
  ]);
const json = async (line: string) => JSON.parse((await simulate(`${line} --json`)).stdout);
const peaks = ({ results }) =>
  Object.fromEntries(results.map((result) => [result.algorithm, result.mostInWindow]));

test('prints a table for each pattern, without colour when piped', async () => {
  const { code, stdout } = await simulate('');
  expect(code).toBe(0);
  expect(stdout).toMatch(/^60 per 10s, one key for 1m, seed 1\n/);
  expect(
    stdout.match(/^Algorithm +Requests +Served +Queued +Refused +Most in any window +Worst wait$/gm),
  ).toHaveLength(5);
  expect(stdout).toMatch(/^fixed-window +360 +360 +0 +0 +120 +-$/m);
  expect(stdout).not.toContain('\x1b');
});

test('compares six ways as JSON', async () => {
  const report = await json('--limit 60 --window 10s --pattern boundary');
  expect(report).toMatchObject({ limit: 60, windowMs: 10_000, durationMs: 60_000, seed: 1 });
  expect(report.results).toHaveLength(6);
  expect(peaks(report)).toMatchObject({ 'fixed-window': 120, 'sliding-log': 60 });
});

test('runs one algorithm at the rate, and for the time, that it is given', async () => {
  const { results } = await json(
    '-a leaky-bucket -l 10 -w 1s --max-wait 500ms -p scraper --rate 20 --duration 3s',
  );
  expect(results).toMatchObject([{ algorithm: 'leaky-bucket', requests: 60, served: 35, worstWaitMs: 500 }]);
});

test('a calendar window runs as a fixed one', async () => {
  expect(peaks(await json('-l 100 -w calendar-day -p boundary'))).toEqual({ 'fixed-window': 200 });
});

test("takes a policy and a plan from a file, and compares the plan's numbers on request", async () => {
  expect(peaks(await json('-c FILE --policy api -p scraper'))).toEqual({ 'sliding-log': 10 });
  expect(peaks(await json('-c FILE --policy api --plan pro -p scraper'))).toEqual({ 'sliding-log': 50 });
  const compared = await json('-c FILE --policy api --plan pro -p boundary -a all');
  expect(compared.plan).toBe('pro');
  expect(peaks(compared)).toMatchObject({ 'fixed-window': 100, 'sliding-log': 50 });
});

test.each([
  ['-l 5 -w 60', /--window: "60" has no unit/],
  ['-l 5', /--window: this option is required/],
  ['-l many -w 1s', /--limit: expected a whole number/],
  ['--rate 0', /--rate: expected a number of requests a second/],
  ['--duration 60', /--duration: "60" has no unit/],
  ['--lockout 5', /--lockout: "5" has no unit/],
  ['-p storm', /Allowed choices are steady/],
  ['-a fixed-window --capacity 5', /--capacity: only a token bucket/],
  ['-a sliding-log --max-wait 1s', /--max-wait: 'sliding-log' has no such option/],
  ['-l 1000000000 -w 1s', /more than 20,000,000 requests/],
  ['-c FILE', /--policy: name one of the file's policies. Use one of: api, jobs/],
  ['-c FILE --policy apo', /Did you mean "api"/],
  ['-c FILE --policy api --plan pra', /no plan "pra". Did you mean "pro"/],
  ['-c FILE --policy api --plan staff', /"staff" is unlimited/],
  ['-c FILE --policy jobs', /limits requests in flight/],
  ['-c FILE --limit 5', /cannot be used with option '-c, --config/],
])('refuses %s', async (line, message) => {
  expect(await simulate(line)).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
});
