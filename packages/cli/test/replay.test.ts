import { line, perMinute, repeat, replayTools, START_MS } from './sample-logs';

const { replay } = replayTools();
const jsonLines = (records: object[]) =>
  records
    .map((record) => `${JSON.stringify({ time: START_MS, ip: '203.0.113.1', path: '/', ...record })}\n`)
    .join('');

test('says who was refused, by which limit, on which route and when', async () => {
  const log =
    repeat(10, (at) => ({ at, request: `GET /items/${at}?token=secret` })) + repeat(3, { ip: '203.0.113.2' });
  const result = await replay(log, { policies: { api: perMinute(4) } });
  expect(result).toMatchObject({
    requests: 13,
    allowed: 7,
    refused: 6,
    refusedClients: 1,
    limits: [{ policy: 'api', reason: 'rate', refused: 6 }],
    clients: [
      {
        client: '203.0.113.1',
        route: 'GET /items/:id',
        first: '2026-10-10T12:00:04.000Z',
        last: '2026-10-10T12:00:09.000Z',
      },
    ],
    routes: [
      { route: 'GET /items/:id', requests: 10, refused: 6 },
      { route: 'GET /', requests: 3, refused: 0 },
    ],
  });
  expect(JSON.stringify(result)).not.toContain('secret');
});

test('the edge keeps its charge when a later stage refuses', async () => {
  const policies = { edge: perMinute(5), api: perMinute(2) };
  const staged = await replay(repeat(8), { policies, edge: ['edge'], defaults: ['api'] });
  expect(staged.limits).toMatchObject([
    { policy: 'api', refused: 3 },
    { policy: 'edge', refused: 3 },
  ]);
  const together = await replay(repeat(8), { policies, defaults: ['edge', 'api'] });
  expect(together.limits).toMatchObject([{ policy: 'api', refused: 6 }]);
});

test('a policy named in both stages is paid once', async () => {
  const config = { policies: { api: perMinute(4) }, edge: ['api'], defaults: ['api'] };
  expect(await replay(repeat(5), config)).toMatchObject({ refused: 1 });
});

test('routes and exemptions match below --mount', async () => {
  const config = { policies: { api: perMinute(10) }, routes: { 'GET /search': 5 } };
  const log = repeat(3, { request: 'GET /api/search' }) + line({ request: 'GET /api/healthz' });
  const without = await replay(log, config);
  expect(without).toMatchObject({ refused: 0, exempt: 0 });
  expect(without.notes).toContainEqual(expect.stringMatching(/No request matched GET \/search.*--mount/));
  expect(await replay(log, config, '--mount', '/api/')).toMatchObject({ refused: 1, exempt: 1 });
});

test('a malformed request line is counted but never charged', async () => {
  const log = line().replace('GET / HTTP/1.1', '-').repeat(3) + line();
  expect(await replay(log, { policies: { api: perMinute(1) } })).toMatchObject({
    requests: 4,
    malformed: 3,
    refused: 0,
  });
});

test('X-Forwarded-For counts only from a trusted proxy', async () => {
  const log = repeat(4, (index) => ({ ip: '10.0.0.1', forwardedFor: `198.51.100.9, 203.0.113.${index}` }));
  const config = { policies: { api: perMinute(1) } };
  const ignored = await replay(log, config);
  expect(ignored.refused).toBe(3);
  expect(ignored.notes).toContainEqual(expect.stringContaining('--trust-proxy'));
  expect(await replay(log, config, '--trust-proxy', 'private')).toMatchObject({ refused: 0 });
});

test('a name that failed to log in earns no budget of its own', async () => {
  const log = repeat(4, (index) => ({ user: `guess${index}`, status: 401 }));
  const result = await replay(log, { policies: { api: perMinute(1, { by: 'user' }) } });
  expect(result.clients).toMatchObject([{ client: '203.0.113.1', refused: 3 }]);
});

test('plans come from the log, else from --plan, else from the default', async () => {
  const plans = { free: { limit: 1 }, pro: { limit: 3 }, top: 'unlimited' };
  const config = { policies: { api: { window: '1m', by: 'user', defaultPlan: 'free', plans } } };
  const log = jsonLines([...Array(4).fill({ user: 'a', plan: 'top' }), ...Array(4).fill({ user: 'b' })]);
  expect((await replay(log, config)).clients).toMatchObject([{ client: 'user b', refused: 3 }]);
  expect((await replay(log, config, '--plan', 'pro')).clients).toMatchObject([
    { client: 'user b', refused: 1 },
  ]);
});

test('an API key that could be a secret is never printed', async () => {
  const log = jsonLines(Array(2).fill({ api_key: 'sk_live_0123456789abcdef' }));
  const result = await replay(log, { policies: { api: perMinute(1, { by: 'apiKey' }) } });
  expect(result.clients[0].client).toMatch(/^apiKey sk_l\.\.\./);
  expect(JSON.stringify(result)).not.toContain('0123456789');
});

test('a shadow policy is reported and refuses nothing', async () => {
  const result = await replay(repeat(5), { policies: { trial: perMinute(2, { mode: 'shadow' }) } });
  expect(result).toMatchObject({
    refused: 0,
    wouldRefuse: 3,
    clients: [{ policy: 'trial', shadow: true, refused: 3 }],
  });
});

test('a leaky bucket reports its queue', async () => {
  const policies = { paced: { algorithm: 'leaky-bucket', limit: 1, window: '1s', maxWait: '3s' } };
  expect(await replay(repeat(6), { policies })).toMatchObject({
    refused: 2,
    delayed: 3,
    longestDelayMs: 3000,
  });
});

test('a calendar day turns at midnight UTC, whatever zone the log is in', async () => {
  const at = (time: string) => line().replace(/\[.*\]/, `[${time}]`);
  const log =
    at('10/Oct/2026:16:59:58 -0700') + at('11/Oct/2026:01:59:59 +0200') + at('10/Oct/2026:17:00:00 -0700');
  const result = await replay(log, { policies: { daily: { limit: 1, window: 'calendar-day' } } });
  expect(result.clients).toMatchObject([{ refused: 1, first: '2026-10-10T23:59:59.000Z' }]);
});

test('says what a log cannot tell', async () => {
  const policies = {
    api: { window: '1m', by: 'user', defaultPlan: 'free', plans: { free: { limit: 5 } } },
    slots: { algorithm: 'concurrency', limit: 1, maxWait: '5s' },
    login: perMinute(1),
  };
  const config = { policies, defaults: ['api', 'slots'] };
  const { refused, notes } = await replay(repeat(3), config);
  expect(refused).toBe(0);
  expect(notes.join('\n')).toMatch(
    /slots: not replayed.*\nlogin: not replayed.*\napi: counted by address.*\napi: everyone was on the default plan/,
  );
  expect(await replay(repeat(3), config, '--policy', 'login')).toMatchObject({
    refused: 2,
    stages: [['login']],
  });
});
