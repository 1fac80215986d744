import { scratchFolder, weirgate } from '../run-command';
import { exported } from './support';

const write = scratchFolder();
const RATE = { limit: 10, window: '1s' };
const PLANS = { by: 'ip', defaultPlan: 'free', plans: { free: RATE, pro: { ...RATE, limit: 50 } } };
const fileWith = (policy, rest = {}) =>
  write('limits.json', JSON.stringify({ policies: { api: policy }, ...rest }));

test.each([
  ['nginx', /no fixed window/, { ...RATE, algorithm: 'fixed-window' }, {}],
  ['nginx', /no sliding log/, { ...RATE, algorithm: 'sliding-log' }, {}],
  ['nginx', /no sliding window/, { ...RATE, algorithm: 'sliding-window' }, {}],
  ['nginx', /no lockout/, { ...RATE, lockout: { base: '1m' } }, {}],
  ['nginx', /allows 1.667 a minute/, { limit: 100, window: '1h' }, {}],
  ['nginx', /count by address/, { ...RATE, by: 'user' }, {}],
  ['nginx', /not only failures/, { ...RATE, count: 'failures' }, {}],
  ['nginx', /Export each with --plan/, PLANS, {}],
  ['nginx', /no cost by route/, RATE, { routes: { 'GET /search': 5 } }],
  ['nginx', /no queue/, { algorithm: 'concurrency', limit: 2, maxWait: '1s' }, {}],
  ['nginx', /no adaptive limit/, { algorithm: 'adaptive' }, {}],
  ['redis', /not only failures/, { ...RATE, count: 'failures' }, {}],
  ['redis', /mode is shadow/, RATE, { mode: 'shadow' }],
])('%s says %s, and approximates only when asked', async (target, gap, policy, rest) => {
  const args = ['export', target, '--config', fileWith(policy, rest)];
  expect(await weirgate(args)).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(gap) });
  const { code, stdout, stderr } = await weirgate([...args, '--approximate']);
  expect([code, stdout, stderr]).toEqual([0, expect.stringMatching(gap), expect.stringMatching(gap)]);
  expect(stdout).toMatch(/^(#|--) APPROXIMATE/);
});

test("nginx gets one plan's numbers, and says what of the file is left out", async () => {
  const text = await exported('nginx', '--config', fileWith(PLANS, { exempt: ['/status'] }), '--plan', 'pro');
  expect(text).toContain('zone=weirgate_api__pro:10m rate=50r/s;');
  expect(text).toContain("not the file's exempt");
});

test("nginx's own rounding of a rate is stated", async () => {
  expect(await exported('nginx', '-l', '1', '-w', '1m')).toContain('1r/m is really 0.96 a minute');
});

test.each([
  ['apache -l 1 -w 1s', /Allowed choices are express, nestjs, nginx, redis/],
  ['express', /--limit: this option is required/],
  ['express -l 1 -w 1s -a sliding', /--algorithm: expected one of/],
  ['express -l 1 -w 1s --by users', /--by: expected one of/],
  ['nginx -l 1 -w 1s --policy a\nb', /--policy: expected a name of 1 to 256 printable/],
  ['redis -a concurrency -l 2', /limits requests in flight/],
])('refuses %j', async (line, message) => {
  expect(await weirgate(['export', ...line.split(' ')])).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
});
