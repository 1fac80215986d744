import { dirname } from 'node:path';
import { gzipSync } from 'node:zlib';
import { weirgate } from './run-command';
import { line, perMinute, repeat, replayTools } from './sample-logs';

const { file, configArgs, replay } = replayTools();
const CONFIG = { policies: { api: perMinute(30) } };
/** One a second for two minutes, of which half pass. */
const LOG = repeat(120, (at) => ({ at, request: 'GET /caf\u00e9' }));
const EXPECTED = { requests: 120, refused: 60, unreadable: 0, routes: [{ route: 'GET /caf\u00e9' }] };

async function replayWith(args: string[], input: (string | Buffer)[] = []) {
  return JSON.parse((await weirgate(['replay', ...args, '--json', ...configArgs(CONFIG)], { input })).stdout);
}

test.each([
  ['CRLF and a byte-order mark', `\ufeff${LOG.replaceAll('\n', '\r\n')}`],
  ['blank lines and no last line break', `\n\n${LOG.replaceAll('\n', '\n \n').trimEnd()}`],
  ['carriage returns alone', LOG.replaceAll('\n', '\r')],
  ['gzip under a plain name', gzipSync(LOG)],
  ['joined gzip members', Buffer.concat([gzipSync(LOG.slice(0, 999)), gzipSync(LOG.slice(999))])],
  ['its lines in reverse', LOG.split('\n').reverse().join('\n')],
])('a log with %s gives the same result', async (_, log) => {
  expect(await replay(log, CONFIG)).toMatchObject(EXPECTED);
});

test.each([
  ['plain', Buffer.from(LOG)],
  ['gzipped', gzipSync(LOG)],
])('%s standard input may arrive a byte at a time', async (_, bytes) => {
  expect(
    await replayWith(
      [],
      [...bytes].map((byte) => Buffer.of(byte)),
    ),
  ).toMatchObject(EXPECTED);
});

test('a file named twice counts once, and an empty rotation is fine', async () => {
  const log = file('a.log', LOG);
  expect(await replayWith([log, `${dirname(log)}/./a.log`, file('empty.log')])).toMatchObject(EXPECTED);
});

describe('logs longer than the reorder buffer', () => {
  // Two requests a second, for over 11 hours.
  const older = repeat(80_000, (index) => ({ at: index >> 1 }));
  const newer = repeat(2400, (index) => ({ at: 40_020 + (index >> 1) }));
  const expected = { requests: 82_400, allowed: 30 * (667 + 20), late: 0 };

  test('rotated files are merged by time, in any order', async () => {
    expect(await replayWith([file('b.log', newer), file('b.log.1.gz', gzipSync(older))])).toMatchObject(
      expected,
    );
  });

  test('a stray line from the future changes nothing else', async () => {
    const result = await replay(line({ at: 1e8, ip: '192.0.2.1' }) + older + newer, CONFIG);
    expect(result).toMatchObject({ requests: expected.requests + 1, allowed: expected.allowed + 1, late: 0 });
  });

  test('a line that is hours late is left out and reported', async () => {
    const result = await replay(older + line() + newer, CONFIG);
    expect(result).toMatchObject({ ...expected, late: 1 });
    expect(result.notes).toContainEqual(expect.stringContaining('--reorder'));
  });

  test('joined in the wrong order, they are an error rather than a wrong answer', async () => {
    const { code, stderr } = await weirgate(['replay', file('c.log', older + repeat(2000, { at: -86_400 }))]);
    expect(code).toBe(2);
    expect(stderr).toMatch(/goes back in time.*one by one/);
  });
});

test('lines that cannot be read are counted, and the first few shown', async () => {
  const junk = `${'x'.repeat(600_000)}\n${line({ ip: '999.1.1.1' })}${'oops\n'.repeat(8)}`;
  const result = await replay(line() + junk + line(), CONFIG);
  expect(result).toMatchObject({ requests: 2, unreadable: 10 });
  expect(result.unreadableSamples).toHaveLength(5);
  expect(result.unreadableSamples.slice(0, 3)).toMatchObject([
    { line: 2, problem: expect.stringContaining('longer than') },
    { line: 3, problem: expect.stringContaining('address') },
    { line: 4, text: 'oops' },
  ]);
});

test.each([
  ['2026/10/10 12:00:00 [error] 7#7: *1 open() failed\n', /error log/],
  [Buffer.from(`\ufeff${LOG}`, 'utf16le'), /UTF-16/],
  ['BZh91AY&SY\x01\x02', /not with gzip/],
  ['[\n  {"time": 1}\n]\n', /one JSON document/],
  ['{"when":"2026-10-10T12:00:00Z","ip":"::1"}\n', /--time-field/],
  [gzipSync(LOG).subarray(0, 200), /gzip data is cut short/],
  ['', /has no lines/],
])('a file with nothing to read names the likely cause (%#)', async (content, cause) => {
  const { code, stdout, stderr } = await weirgate(['replay', file('bad.log', content)]);
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toMatch(cause);
  expect(stderr).toContain('bad.log');
});

test.each([
  [['no-such.log'], /no-such.log: no such file/],
  [[__dirname], /is a folder/],
  [['--window', '60'], /--window: .*no unit/],
  [['--top', '0'], /--top: expected a whole number/],
  [['--trust-proxy', 'everyone'], /--trust-proxy: expected CIDRs/],
  [['--plan', 'pro'], /--config/],
  [['--config', 'no-such.yaml'], /no-such.yaml: there is no such file/],
  [['--html', 'access.log'], /ends in \.html/],
  [['--html', 'no/such/folder.html'], /Can't write/],
  [['--html', '--json'], /both write/],
])('%j is refused with its cause', async (args, cause) => {
  expect(await weirgate(['replay', ...args], { input: [LOG] })).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(cause),
  });
});

test('an unknown policy or plan is refused with a suggestion', async () => {
  const stderrOf = async (...args: string[]) =>
    (await weirgate(['replay', ...configArgs(CONFIG), ...args], { input: [LOG] })).stderr;
  expect(await stderrOf('--policy', 'apj')).toContain('Did you mean "api"?');
  expect(await stderrOf('--plan', 'pro')).toContain('no replayed policy has a plan "pro"');
});
