// Times the real `weirgate replay`, start-up included, at two sizes: the rate should hold, and the memory level off.
import { spawnSync } from 'node:child_process';
import { createWriteStream, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { printHead } from '../harness/report';

const SIZES = [1_000_000, 4_000_000];
const REQUESTS_PER_SECOND = 200;
const MOST_DISORDER_MS = 120_000;

const CONFIG = {
  policies: {
    edge: { algorithm: 'sliding-window', limit: 600, window: '1m', by: 'ip' },
    api: { limit: 100, window: '1m', capacity: 40, by: 'client' },
  },
  edge: ['edge'],
  defaults: ['api'],
  routes: { 'GET /search': 5, 'POST /exports/:id': 20 },
};

/** Runs in the timed process, and reports its peak resident memory in kilobytes. */
const MEMORY_PROBE = `if (require('node:worker_threads').isMainThread)
  process.on('exit', () => require('node:fs').writeSync(3, String(process.resourceUsage().maxRSS)));`;

/** One line in ten is from a few scrapers, one from a client never seen again, and one in a hundred is late. */
function requestAt(index: number) {
  const mixed = Math.imul(index, 0x9e3779b1) >>> 8;
  const client = index % 10 === 0 ? mixed % 4 : index % 10 === 1 ? 100_000 + index : mixed % 20_000;
  const [method, path] = [
    ['GET', `/items/${mixed % 1_000_000}`],
    ['GET', `/search?q=${mixed.toString(36)}`],
    ['GET', '/items'],
    ['GET', '/healthz'],
    ['POST', `/exports/${mixed % 500}`],
  ][[0, 0, 0, 0, 0, 1, 1, 2, 2, 2, 2, 3, 4][mixed % 13]];
  const lateMs = index % 100 === 7 ? mixed % MOST_DISORDER_MS : 0;
  const time = new Date(Date.UTC(2026, 9, 10) + (index * 1000) / REQUESTS_PER_SECOND - lateMs);
  return { ip: `100.${client >> 16}.${(client >> 8) & 255}.${client & 255}`, method, path, time };
}

function combinedLine(index: number): string {
  const { ip, method, path, time } = requestAt(index);
  const [, day, month, year, clock] = time.toUTCString().split(' ');
  const agent =
    'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36';
  return `${ip} - - [${day}/${month}/${year}:${clock} +0000] "${method} ${path} HTTP/1.1" 200 512 "-" "${agent}"\n`;
}

function jsonLine(index: number): string {
  const { ip, method, path, time } = requestAt(index);
  return `${JSON.stringify({ time, remote_addr: ip, method, path, status: 200, bytes: 512, agent: 'curl/8.5.0' })}\n`;
}

/** A harder log: long lines from behind three proxies, with a long tail of users, addresses and paths. */
function pinoLine(index: number): string {
  const drawn = (most: number, salt: number) =>
    Math.floor(most ** ((Math.imul(index, salt) >>> 0) / 2 ** 32));
  const user = drawn(200_000, 0x85ebca6b);
  const ip =
    user % 5
      ? `100.${user >> 16}.${(user >> 8) & 255}.${user & 255}`
      : `2001:db8:${(user >> 2).toString(16)}::1`;
  const { method, path, time } = requestAt(index);
  const url = index % 4 ? path : `/blog/post-${drawn(50_000, 0xc2b2ae35).toString(36)}`;
  const headers = { host: 'api.example', 'user-agent': 'Mozilla/5.0 (X11; Linux)', 'x-forwarded-for': ip };
  const req = { id: index, method, url, headers, remoteAddress: `10.0.0.${index % 3}` };
  const userId = user % 2 ? `u${user}` : undefined;
  return `${JSON.stringify({ level: 30, time: +time, req, userId, res: { statusCode: 200 }, msg: 'request completed' })}\n`;
}

function* logText(lines: number, line: (index: number) => string) {
  for (let start = 0; start < lines; start += 1000) {
    yield Array.from({ length: 1000 }, (_, offset) => line(start + offset)).join('');
  }
}

function timeReplay(probe: string, args: string[], lines: number): string {
  const bin = join(dirname(require.resolve('@weirgate/cli')), 'bin.js');
  const startMs = performance.now();
  const { status, output } = spawnSync(
    process.execPath,
    ['--require', probe, bin, 'replay', '--json', ...args],
    {
      stdio: ['ignore', 'pipe', 'inherit', 'pipe'],
      encoding: 'utf8',
    },
  );
  const seconds = (performance.now() - startMs) / 1000;
  if (status !== 0) throw new Error(`weirgate replay exited with ${status}.`);
  const { requests } = JSON.parse(output[1]!) as { requests: number };
  if (requests !== lines) throw new Error(`weirgate replay saw ${requests} of ${lines} requests.`);
  const figures = [lines, lines / seconds, Number(output[3]) / 1024];
  return figures.map((figure) => Math.round(figure).toLocaleString('en-US')).join(' | ');
}

export async function run(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'weirgate-replay-'));
  const [probe, config, log] = ['probe.cjs', 'limits.json', 'access.log'].map((name) => join(folder, name));
  const report = (name: string, args: string[], lines: number) =>
    console.log(`| ${name} | ${timeReplay(probe, [log, ...args], lines)} |`);
  try {
    writeFileSync(probe, MEMORY_PROBE);
    writeFileSync(config, JSON.stringify(CONFIG));
    printHead('Replaying logs', 'Replay', 'Lines', 'Lines a second', 'Peak memory (MB)');
    for (const lines of SIZES) {
      await pipeline(logText(lines, combinedLine), createWriteStream(log));
      report('Combined log, two stages', ['--config', config], lines);
      report('Combined log, no config', [], lines);
      await pipeline(logText(lines, combinedLine), createGzip({ level: 1 }), createWriteStream(log));
      report('Gzipped combined log, two stages', ['--config', config], lines);
      await pipeline(logText(lines, jsonLine), createWriteStream(log));
      report('JSON lines, two stages', ['--config', config], lines);
      await pipeline(logText(lines, pinoLine), createWriteStream(log));
      report('pino-http, 200,000 users, two stages', ['--config', config, '--trust-proxy', 'private'], lines);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}
