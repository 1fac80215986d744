import { once } from 'node:events';
import { createServer, get, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../../../../test/support/ports';
import { startServer } from '../../../../test/support/processes';
import { findProgram } from '../../../../test/support/programs';
import { TARGETS } from '../../src/simulator';
import { scratchFolder } from '../run-command';
import { allAtOnce, AWKWARD_NAMES, everyVariant, trace } from './support';

const write = scratchFolder();
const held: ServerResponse[] = [];
const upstream = createServer((request, response) =>
  request.url === '/hold' ? held.push(response) : response.end('ok'),
);
let nginx;

beforeAll(() => once(upstream.listen(0, '127.0.0.1'), 'listening'));
afterEach(() => nginx?.stop());
afterAll(() => void upstream.close());

/** Runs the export on real nginx, with only its two ports changed. Returns a way to get a response's status. */
async function serve(subject) {
  const port = await freePort();
  const site = TARGETS.nginx
    .write(subject)
    .text.replace(/listen .*;/, `listen 127.0.0.1:${port};`)
    .replace(/proxy_pass .*;/, `proxy_pass http://127.0.0.1:${(upstream.address() as AddressInfo).port};`);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (kind) => `${kind}_temp_path ${kind};`,
  );
  const file = write(
    'nginx.conf',
    `daemon off; pid nginx.pid; error_log stderr notice; events {}
     http { access_log off; ${temporary.join(' ')} include "${write('site.conf', site)}"; }`,
  );
  nginx = await startServer(findProgram('nginx'), ['-e', 'stderr', '-p', dirname(file), '-c', file], {
    ready: /start worker process/,
  });
  return (path = '/') =>
    new Promise<number>((resolve, reject) => {
      get({ host: '127.0.0.1', port, path, agent: false }, (response) =>
        resolve(response.resume().statusCode!),
      ).on('error', reject);
    });
}

async function tally(count: number, send: () => Promise<number>) {
  const statuses = await Promise.all(Array.from({ length: count }, () => send()));
  const having = (wanted: number) => statuses.filter((status) => status === wanted).length;
  return { served: having(200), refused: having(429) };
}

const SLOW = { limit: 3, window: '1m' };

test.each([
  ['a bucket', { policy: { ...SLOW, capacity: 8 } }],
  ['a bucket of one', { policy: { ...SLOW, capacity: 1 } }],
  ['a bucket for everyone', { policy: { ...SLOW, by: 'global' } }],
  ['a cost', { policy: { ...SLOW, capacity: 12 }, cost: 3 }],
  ['a cost of 0', { policy: SLOW, cost: 0 }],
  ['a limit of 0', { policy: { ...SLOW, limit: 0 } }],
  ['a leaky bucket with no queue', { policy: { ...SLOW, algorithm: 'leaky-bucket', maxWait: '0s' } }],
  ...AWKWARD_NAMES.map((name) => [`the name ${name}`, { name, policy: SLOW }] as const),
])('admits of a burst what the simulation did: %s', async (_, given) => {
  const subject = { name: 'api', ...given };
  expect(TARGETS.nginx.write(subject as any).gaps).toEqual([]);
  expect(allAtOnce(subject, 20)).toMatchObject(await tally(20, await serve(subject)));
});

test('refills at the simulated rate', async () => {
  const subject = { name: 'api', policy: { limit: 10, window: '1s', capacity: 30 } };
  const send = await serve(subject);
  const beforeMs = performance.now();
  let served = Number((await send()) === 200);
  const afterFirstMs = performance.now();
  served += (await tally(40, send)).served;
  await sleep(1000);
  const beforeLastMs = performance.now();
  served += (await tally(40, send)).served;
  const simulated = (durationMs: number) =>
    trace(subject, { pattern: 'scraper', perSecond: 1000, durationMs }).summary.served;
  // The machine sets the pace, so the simulation runs for the least and the most time that can have passed.
  expect(served).toBeGreaterThanOrEqual(simulated(beforeLastMs - afterFirstMs) - 1);
  expect(served).toBeLessThanOrEqual(simulated(performance.now() - beforeMs) + 1);
});

test('queues as many, for as long, as the simulation did', async () => {
  const subject = {
    name: 'api',
    policy: { algorithm: 'leaky-bucket', limit: 30, window: '1m', maxWait: '4s' },
  };
  const send = await serve(subject);
  const startedAtMs = performance.now();
  const real = await tally(8, send);
  expect(allAtOnce(subject, 8)).toMatchObject({ ...real, worstWaitMs: 4000 });
  expect(performance.now() - startedAtMs).toBeGreaterThan(3900);
});

test('caps requests in flight', async () => {
  const send = await serve({ name: 'api', policy: { algorithm: 'concurrency', limit: 2 } });
  const holding = tally(2, () => send('/hold'));
  while (held.length < 2) await once(upstream, 'request');
  expect(await send()).toBe(429);
  for (const response of held) response.end();
  expect(await holding).toEqual({ served: 2, refused: 0 });
});

test.each(['shadow', 'off'])('refuses nobody in mode %s', async (mode) => {
  expect(await tally(10, await serve({ name: 'api', policy: { ...SLOW, mode } }))).toEqual({
    served: 10,
    refused: 0,
  });
});

test.each(everyVariant({ limit: 7, window: '13s' }))(
  'starts on the nearest that it has to %s',
  async (_, subject) => {
    expect(await (await serve(subject))()).toBe(200);
  },
);
