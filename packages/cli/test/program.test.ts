import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { version } from '../package.json';
import { createProgress } from '../src/terminal/progress';
import { weirgate } from './run-command';
import { line, perMinute, repeat, replayTools } from './sample-logs';

const { file, configArgs } = replayTools();
const ESCAPE = '\x1b';

test.each(['', 'check', 'replay'])('"%s --help" has examples', async (command) => {
  const { code, stdout } = await weirgate([...(command ? [command] : []), '--help']);
  expect(code).toBe(0);
  expect(stdout).toMatch(new RegExp(`Examples:\n.*\n  weirgate ${command}`));
});

test.each([[[]], [['replai']], [['check']], [['replay', '--nope']], [['replay', '-c', 'x', '--by', 'user']]])(
  '%j is a usage error',
  async (args) => {
    expect(await weirgate(args)).toEqual({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(/Usage|error/),
    });
  },
);

test('replay does not wait on a keyboard for its log', async () => {
  expect(await weirgate(['replay'], { isTTY: true })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Name a log'),
  });
});

test('only a terminal gets colour', async () => {
  const args = ['replay', file('access.log', line())];
  expect((await weirgate(args, { isTTY: true })).stdout).toContain(ESCAPE);
  expect((await weirgate(args)).stdout).not.toContain(ESCAPE);
});

test("a log's text stays text in the terminal, in JSON and in a page", async () => {
  const hostile = `${ESCAPE}[2J\x9b2J\u202e</script><img/src=x>`;
  const log = file(
    'access.log',
    `${repeat(2, { user: hostile, request: `GET /${hostile}` })}${hostile}\rhidden\n`,
  );
  const args = ['replay', log, ...configArgs({ policies: { api: perMinute(1, { by: 'user' }) } })];
  const [text, json, page] = await Promise.all(
    [[], ['--json'], ['--html']].map((format) => weirgate([...args, ...format])),
  );
  const error = await weirgate(['replay', file('junk.log', hostile)]);
  for (const output of [text.stdout, json.stdout, page.stdout, error.stderr]) {
    expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  }
  expect(text.stdout).toContain('user \\x1b[2J');
  expect(JSON.parse(json.stdout).clients[0].client).toBe(`user ${hostile}`);
  expect(page.stdout).not.toContain('<img');
  expect(page.stdout).toContain('&lt;img/src=x&gt;');
});

test('--html with a file writes the page and still prints the report', async () => {
  const page = file('report.html');
  const { stdout } = await weirgate(['replay', file('access.log', line()), '--html', page]);
  expect(stdout).toContain('Suggested limit');
  expect(readFileSync(page, 'utf8')).toMatch(/^<!doctype html>[^]*Suggested limit/);
});

test.each([true, false])('a long run shows progress only on a terminal (%p)', (isTTY) => {
  jest.useFakeTimers();
  let shown = '';
  const stderr = { isTTY, columns: 80, write: (text: string) => (shown += text) };
  const progress = createProgress({ stderr } as never, 1000);
  progress.advance(250, 10);
  expect(shown).toBe('');
  jest.advanceTimersByTime(1000);
  progress.advance(250, 2000);
  progress.stop();
  jest.useRealTimers();
  expect(shown).toMatch(isTTY ? /50% +2,000 lines/ : /^$/);
});

describe.each(['../dist/bin.js', '../../../dist/cli/bin.js'])('the built command at %s', (path) => {
  const bin = join(__dirname, path);

  test('knows its version', () => {
    expect(spawnSync(process.execPath, [bin, '--version'], { encoding: 'utf8' })).toMatchObject({
      status: 0,
      stdout: `${version}\n`,
    });
  });

  test('ends quietly when its reader has gone', async () => {
    const child = spawn(process.execPath, [bin, 'replay', '--html']);
    let stderr = '';
    child.stderr.on('data', (chunk) => (stderr += chunk));
    child.stdout.destroy();
    child.stdin.end(line());
    expect(await once(child, 'close')).toEqual([0, null]);
    expect(stderr).toBe('');
  });
});
