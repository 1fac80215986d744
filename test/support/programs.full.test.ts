import { execFile, execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { fetchFromDebian } from './program-sources';
import { findProgram } from './programs';
import { startRedis } from './redis';

jest.setTimeout(300_000);

let cache: string;
beforeEach(() => void (cache = mkdtempSync(join(tmpdir(), 'weirgate-programs-'))));
afterEach(() => rmSync(cache, { recursive: true }));

/** Asks in a process of its own, as another jest worker would. */
async function askFor(name: string, env: NodeJS.ProcessEnv = {}) {
  const script = `console.log(require('./programs').findProgram(...process.argv.slice(1)))`;
  const args = ['-r', 'ts-node/register/transpile-only', '-e', script, name, cache];
  const options = { cwd: __dirname, env: { ...process.env, REDIS_6_2_BIN: '', ...env } };
  return (await promisify(execFile)(process.execPath, args, options)).stdout.trim();
}

const versionOf = (program: string) => execFileSync(program, ['--version'], { encoding: 'utf8' });

test.each([
  ['redis-6.2', /Redis server v=6\.2\./],
  ['redis-newest', /Redis server v=8\./],
  ['valkey', /Valkey server/],
] as const)('%s is that server, and starts', async (binary, version) => {
  expect(versionOf(findProgram(binary))).toMatch(version);
  await (await startRedis({ binary })).stop();
});

test('workers that ask at once get one install, and the home folder is left alone', async () => {
  const home = join(cache, 'home');
  mkdirSync(home);
  const paths = await Promise.all([1, 2, 3].map(() => askFor('redis-6.2', { HOME: home })));
  expect(new Set(paths).size).toBe(1);
  expect(versionOf(paths[0])).toContain('v=6.2.');
  expect(readdirSync(cache).filter((name) => name.startsWith('redis-6.2-'))).toHaveLength(1);
  expect(readdirSync(home)).toEqual([]);
});

test("Debian's Redis runs from where it was unpacked", async () => {
  fetchFromDebian(['redis-server', 'redis-tools'], cache);
  const binary = join(cache, 'prefix/bin/redis-server');
  expect(versionOf(binary)).toContain('Redis server');
  await (await startRedis({ binary })).stop();
});

test('a variable wins over PATH, and a wrong one is an error', async () => {
  expect(await askFor('redis-server', { REDIS_SERVER_BIN: process.execPath })).toBe(process.execPath);
  await expect(askFor('redis-server', { REDIS_SERVER_BIN: cache })).rejects.toThrow(/not a program/);
});

test('with nothing to fetch it with, the failure gives the install command', async () => {
  await expect(askFor('redis-server', { PATH: cache, REDIS_SERVER_BIN: '' })).rejects.toThrow(
    /sudo apt-get install redis-server[^]*REDIS_SERVER_BIN/,
  );
  expect(readdirSync(cache)).toEqual([]);
});
