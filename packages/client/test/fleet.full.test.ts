import { execFile } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { rateLimit } from '@weirgate/express';
import express, { type RequestHandler } from 'express';
import { rateLimit as expressRateLimit } from 'express-rate-limit';
import { freePort } from '../../../test/support/ports';
import { startServer } from '../../../test/support/processes';
import { findProgram } from '../../../test/support/programs';
import { startRedis, type RedisServer } from '../../../test/support/redis';
import { serve } from './servers';

jest.setTimeout(120_000);

const PER_SECOND = 40;
const JOBS_EACH = 80;
const NATURAL = { limit: PER_SECOND, window: '1s' };

let redis: RedisServer;
beforeEach(async () => void (redis = await startRedis()));
afterEach(() => redis.stop());

async function work(settings: object): Promise<{ startMs: number; endMs: number; status: number }[]> {
  const args = [join(__dirname, 'worker.cjs'), JSON.stringify(settings)];
  return JSON.parse((await promisify(execFile)(process.execPath, args, { timeout: 100_000 })).stdout);
}

async function fleet(url: string, options: object, jobs = JOBS_EACH) {
  return (
    await Promise.all([1, 2, 3, 4].map(() => work({ url, redisUrl: redis.url, jobs, options })))
  ).flat();
}

async function expectDrained(url: string, options: object) {
  const attempts = await fleet(url, options);
  const refused = attempts.filter(({ status }) => status !== 200).length;
  expect(attempts.length - refused).toBe(4 * JOBS_EACH);
  expect(refused / attempts.length).toBeLessThan(0.01);
}

const appWith = (limiter: RequestHandler) =>
  serve(express().use(limiter, (_request, response) => response.end()));

test('four processes drain their jobs through nginx limit_req', async () => {
  const port = await freePort();
  const scratch = mkdtempSync(join(tmpdir(), 'weirgate-nginx-'));
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (kind) => `${kind}_temp_path .;`,
  );
  writeFileSync(
    join(scratch, 'nginx.conf'),
    `daemon off; pid nginx.pid; error_log stderr notice; events {}
    http {
      access_log off; ${temporary.join(' ')}
      limit_req_zone $binary_remote_addr zone=api:1m rate=${PER_SECOND}r/s;
      server { listen 127.0.0.1:${port}; location / { limit_req zone=api burst=10 nodelay; empty_gif; } }
    }`,
  );
  const args = ['-p', scratch, '-c', 'nginx.conf', '-e', 'stderr'];
  const nginx = await startServer(findProgram('nginx'), args, { ready: /start worker process/, scratch });
  try {
    const url = `http://127.0.0.1:${port}/`;
    await expectDrained(url, NATURAL);
    const unpaced = await Promise.all(Array.from({ length: 200 }, () => fetch(url, { method: 'HEAD' })));
    expect(unpaced.map(({ status }) => status)).toContain(503);
  } finally {
    await nginx.stop();
  }
});

describe.each([
  ["with the provider's limit", NATURAL],
  ['from headers alone', {}],
])('%s, four processes drain their jobs through', (_, options) => {
  test('express-rate-limit', async () => {
    const limiter = expressRateLimit({ limit: PER_SECOND, windowMs: 1000, standardHeaders: 'draft-8' });
    await expectDrained(await appWith(limiter), options);
  });

  test('our Express adapter', async () => {
    await expectDrained(await appWith(rateLimit({ ...NATURAL, capacity: 15 })), options);
  });
});

test('after one 429, no process starts a call during the cooldown', async () => {
  const seen = new Set<unknown>();
  let refusedAtMs = 0;
  const url = await serve((request, response) => {
    // Each process has one connection, so by now all four have turns booked.
    if (seen.add(request.socket).size >= 4 && refusedAtMs === 0) {
      refusedAtMs = Date.now();
      response.writeHead(429, { 'Retry-After': '2' });
    }
    response.end();
  });
  const attempts = await fleet(url, { limit: 4, window: '1s', concurrency: 1 }, 5);
  const later = attempts.filter(({ startMs }) => startMs > refusedAtMs);
  expect(later.length).toBeGreaterThan(4);
  expect(Math.min(...later.map(({ startMs }) => startMs))).toBeGreaterThanOrEqual(refusedAtMs + 2000);
});

test.each(['memory', 'Redis'])(
  'on %s, a process lives through a cooldown and then exits unasked',
  async (store) => {
    let hits = 0;
    const url = await serve((_, response) =>
      response.writeHead(++hits === 1 ? 429 : 200, { 'Retry-After': '1', Connection: 'close' }).end(),
    );
    const redisUrl = store === 'Redis' ? redis.url : undefined;
    const attempts = await work({ url, redisUrl, jobs: 2, options: { ...NATURAL, concurrency: 1 } });
    expect(attempts.map(({ status }) => status)).toEqual([429, 200, 200]);
  },
);
