import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { clientOf } from '../src/replay/clients';
import { mergeFacts } from '../src/replay/requests';
import { EXEMPT } from '../src/replay/targets';
import { createPacker, createUnpacker } from '../src/replay/thread/messages';
import { perMinute, repeat, replayTools } from './sample-logs';

const { file, configArgs } = replayTools();

/** The built command, because a thread starts from a JavaScript file. */
const replay = (args: string[], input?: string) =>
  spawnSync(process.execPath, [join(__dirname, '../dist/bin.js'), 'replay', '--json', ...args], {
    input,
    encoding: 'utf8',
  });

const PADDING = 'x'.repeat(400);
const LONG_LOG = repeat(40_000, (index) => ({
  at: (index >> 4) - (index % 7),
  ip: '10.0.0.1',
  forwardedFor: `203.0.113.${index % 11}`,
  user: index % 5 === 0 ? `user${index % 3}` : '-',
  request: `GET /${['search', `items/${index}`, 'healthz'][index % 3]}?${PADDING}`,
  status: index % 4 === 0 ? 500 : 200,
}));

test('a long log, parsed by two threads, gives the report that one thread gives', () => {
  const args = configArgs({
    policies: { edge: perMinute(50), api: perMinute(40, { by: 'user', count: 'successes' }) },
    edge: ['edge'],
    routes: { 'GET /search': { api: 3 }, 'GET /never': 2 },
    trustProxy: 'private',
    deny: ['203.0.113.7'],
  });
  const log = `${LONG_LOG}\n\nnot a request\n${LONG_LOG}`;
  const {
    files: _,
    unreadableSamples,
    ...alone
  } = JSON.parse(replay(args, log.replaceAll(PADDING, '')).stdout);
  for (const { stdout } of [replay([file('long.log', log), ...args]), replay(args, log)]) {
    expect(JSON.parse(stdout)).toMatchObject({
      ...alone,
      unreadableSamples: [{ line: unreadableSamples[0].line }],
    });
  }
  expect(alone.limits).toHaveLength(3);
});

test('an error ends the command while the thread is at work', () => {
  expect(replay([file('long.log', LONG_LOG), file('more-junk.log', 'junk')])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^error: No line of .*junk.log can be read/),
  });
});

test.each([10, 1000])('requests cross unchanged, with a table of %d indices', (maxIndexed) => {
  const clients = Array.from({ length: 50 }, (_, id) =>
    clientOf(`10.0.0.${id}`, id % 2 ? { user: `u${id}`, plan: 'pro' } : { apiKey: 'k', tenant: 't' }, 'deny'),
  );
  const targets = [EXEMPT, { name: 'GET /a', route: undefined, index: 0 }];
  const [pack, unpack] = [createPacker(maxIndexed), createUnpacker()];
  const text = (value: unknown) =>
    JSON.stringify(value, (name, each) => (name === 'index' ? undefined : each));
  for (let chunk = 0; chunk < 5; chunk++) {
    const timesMs = Array.from({ length: 30 }, (_, row) => chunk * 30 + row);
    const rows = {
      timesMs,
      clients: timesMs.map((timeMs) => clients[timeMs % 50]),
      targets: timesMs.map((timeMs) => targets[timeMs % 2]),
      statuses: timesMs.map((timeMs) => 200 + timeMs),
    };
    const received = unpack(pack({ rows, lines: 30, read: 30, unreadable: 0, samples: [] }));
    expect(text(received.rows)).toBe(text(rows));
    expect(received.rows.targets[0]).toBe(EXEMPT);
  }
});

test('the facts of two threads hold each warning once, in the words of the earlier chunk', () => {
  const facts = (seen, unmatched, message, chunk) => ({
    seen: new Set([seen]),
    unmatched,
    warnings: [
      { code: 'CONFIG', message: 'config', chunk: -1 },
      { code: 'PROXY', message, chunk },
    ],
  });
  expect(
    mergeFacts(facts('user', ['/a', '/b'], 'later', 7), facts('plan', ['/b', '/c'], 'earlier', 3)),
  ).toMatchObject({
    seen: new Set(['user', 'plan']),
    unmatched: ['/b'],
    warnings: [{ message: 'config' }, { message: 'earlier' }],
  });
});
