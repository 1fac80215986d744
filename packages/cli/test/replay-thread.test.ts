import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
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

test('a long file, read in a second thread, gives the report that a pipe gives', () => {
  const args = configArgs({
    policies: { edge: perMinute(50), api: perMinute(40, { by: 'user', count: 'successes' }) },
    edge: ['edge'],
    routes: { 'GET /search': { api: 3 }, 'GET /never': 2 },
    trustProxy: 'private',
    deny: ['203.0.113.7'],
  });
  const threaded = JSON.parse(replay([file('long.log', LONG_LOG), ...args]).stdout);
  const piped = JSON.parse(replay(args, LONG_LOG).stdout);
  expect(threaded).toEqual({ ...piped, files: threaded.files });
  expect(threaded.limits).toHaveLength(3);
});

test("the thread's error is the command's error", () => {
  expect(replay([file('long.log', LONG_LOG), file('junk.log', 'junk')])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^error: No line of .*junk.log can be read/),
  });
});

test('requests cross unchanged when the table of indices starts afresh', () => {
  const clients = Array.from({ length: 50 }, (_, id) => ({ ip: { kind: 'ip', id: `10.0.0.${id}` } }));
  const sent = Array.from({ length: 9000 }, (_, timeMs) => ({
    timeMs,
    status: 200,
    client: clients[timeMs % 50],
    target: EXEMPT,
  }));
  const received = [];
  const packer = createPacker(
    createUnpacker((request) => received.push(request)),
    10,
  );
  sent.forEach(packer.add);
  packer.flush();
  expect(JSON.stringify(received.map(({ timeMs, client }) => [timeMs, client]))).toBe(
    JSON.stringify(sent.map(({ timeMs, client }) => [timeMs, client])),
  );
  expect(received.every(({ target }) => target === EXEMPT)).toBe(true);
});
