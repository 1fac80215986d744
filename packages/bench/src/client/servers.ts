// The providers that the clients are measured against, each in a process of its own, on loopback.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseDocument } from 'yaml';
import { findProgram, freePort, startServer } from '../harness/servers';

export const PER_SECOND = 100;
/** The size of both buckets. */
const BURST = 20;
const TEMPLATE = join(__dirname, '../../../../examples/express-gateway');

interface Command {
  program: string;
  args: string[];
  env?: NodeJS.ProcessEnv;
  /** What it prints once it takes connections. */
  ready: RegExp;
}

async function start(commandFor: (port: number, folder: string) => Command) {
  const port = await freePort();
  const scratch = mkdtempSync(join(tmpdir(), 'weirgate-bench-'));
  const { program, args, env, ready } = commandFor(port, scratch);
  const { stop } = await startServer(program, args, { ready, scratch, env: { ...process.env, ...env } });
  return { url: `http://127.0.0.1:${port}/items`, stop };
}

/** With its defaults: a refusal is a 503 that names no wait. `burst` counts the calls beyond the first. */
function nginx(port: number, folder: string): Command {
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (kind) => `${kind}_temp_path .;`,
  );
  const config = `daemon off; pid nginx.pid; error_log stderr notice; events {}
    http {
      access_log off; error_log stderr crit; ${temporary.join(' ')}
      limit_req_zone $binary_remote_addr zone=api:1m rate=${PER_SECOND}r/s;
      server { listen 127.0.0.1:${port}; location / { limit_req zone=api burst=${BURST - 1} nodelay; empty_gif; } }
    }`;
  writeFileSync(join(folder, 'nginx.conf'), config);
  return {
    program: findProgram('nginx'),
    args: ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'],
    ready: /start worker process/,
  };
}

const expressRateLimit = (port: number): Command => ({
  program: process.execPath,
  args: [join(__dirname, 'peer-app.js'), `${port}`, `${PER_SECOND}`],
  ready: /Listening/,
});

/** The template as it ships, with the same rate as the others for its default plan. */
function template(port: number, folder: string): Command {
  execFileSync(process.execPath, [require.resolve('typescript/bin/tsc'), '-b', TEMPLATE], {
    stdio: 'inherit',
  });
  const limits = parseDocument(readFileSync(join(TEMPLATE, 'limits.yaml'), 'utf8'));
  limits.setIn(['policies', 'api', 'plans', 'free'], { limit: PER_SECOND, window: '1s', capacity: BURST });
  limits.setIn(['policies', 'edge', 'limit'], 1_000_000);
  const LIMITS_FILE = join(folder, 'limits.yaml');
  writeFileSync(LIMITS_FILE, limits.toString());
  const env = { PORT: `${port}`, HOST: '127.0.0.1', REDIS_URL: '', LIMITS_FILE };
  return { program: process.execPath, args: [join(TEMPLATE, 'dist/main.js')], env, ready: /Listening/ };
}

/** Answers at once, with no body and no limit. */
export const startUnlimited = () =>
  start((port) => ({
    program: process.execPath,
    args: [
      '-e',
      `http.createServer((_, response) => response.end()).listen(${port}, '127.0.0.1', () => console.log('Listening'))`,
    ],
    ready: /Listening/,
  }));

export const PROVIDERS = [
  {
    name: `nginx \`limit_req\`, bucket of ${BURST}`,
    sendsHeaders: false,
    start: () => start(nginx),
  },
  {
    name: 'express-rate-limit, fixed window',
    sendsHeaders: true,
    start: () => start(expressRateLimit),
  },
  {
    name: `Our Express template, bucket of ${BURST}`,
    sendsHeaders: true,
    start: () => start(template),
  },
];
