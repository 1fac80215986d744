import { createPacedFetch, createPacer, type Pacer, type PacerOptions } from '@weirgate/client';
import { redisStore } from '@weirgate/core/redis';
import { Redis } from 'ioredis';
import { startRedis, type RedisServer } from '../../../test/support/redis';
import { serveSteps } from './servers';

const logger = { info() {}, warn() {}, error() {} };
const open: Pacer[] = [];
let redis: RedisServer;

beforeEach(async () => void (redis = await startRedis()));
afterEach(async () => {
  await Promise.all(open.splice(0).map((pacer) => pacer.close()));
  await redis.stop();
});

/** An instance with a connection of its own. */
function instance<Made extends Pacer>(
  create: (options: PacerOptions) => Made,
  options: Partial<PacerOptions> = {},
) {
  const store = redisStore(redis.url, { timeout: '10s' });
  const made = create({ name: 'provider', limit: 50, window: '1s', store, logger, ...options });
  open.push(made);
  return made;
}

async function elapsedMs(pacers: Pacer[], callsEach: number) {
  const startMs = performance.now();
  await Promise.all(pacers.flatMap((pacer) => Array.from({ length: callsEach }, () => pacer.run(() => {}))));
  return performance.now() - startMs;
}

test('instances share one pace', async () => {
  expect(
    await elapsedMs([instance(createPacer), instance(createPacer), instance(createPacer)], 10),
  ).toBeGreaterThan(580);
});

test('after one 429, an instance that had already booked its turn sends nothing during the cooldown', async () => {
  const [first, second] = [1, 2].map(() =>
    instance(createPacedFetch, { limit: 1, window: '500ms', retry: false }),
  );
  let release!: () => void;
  const booked = new Promise<void>((resolve) => (release = resolve));
  const { url, hits } = await serveSteps((response) => {
    release();
    response.writeHead(429, { 'Retry-After': '1' }).end();
  });
  const refused = first(url);
  await booked;
  const waiting = second(url);
  expect([(await refused).status, (await waiting).status]).toEqual([429, 200]);
  expect(hits[1].atMs - hits[0].atMs).toBeGreaterThanOrEqual(999);
});

test('a shared circuit holds an instance that saw no 429', async () => {
  const options = {
    breaker: { threshold: 1, openFor: '600ms', shared: true },
    retry: { retries: 0, base: '1ms' },
  };
  const startMs = performance.now();
  await instance(createPacer, options).run(() => ({ status: 429, headers: {} }));
  expect(await instance(createPacer, options).run(() => performance.now() - startMs)).toBeGreaterThan(599);
});

test('no command to Redis holds a credential', async () => {
  const client = new Redis(redis.url);
  const monitor = await client.monitor();
  const commands: string[] = [];
  const ended = new Promise((resolve) =>
    monitor.on('monitor', (_, args: string[]) =>
      args[0] === 'echo' ? resolve(0) : commands.push(args.join(' ')),
    ),
  );
  const pacer = instance(createPacer, { breaker: { shared: true }, retry: false });
  await pacer.run(() => ({ status: 429, headers: { 'retry-after': '60' } }), {
    credential: 'sk_live_secret',
  });
  await client.echo('end');
  await ended;
  for (const each of [client, monitor]) each.disconnect();
  expect(commands.join()).toContain('client.pace.provider');
  expect(commands.join()).not.toContain('sk_live_secret');
});

test('with the store down, an instance paces at its share and still keeps a cooldown', async () => {
  const pacer = instance(createPacer, { instances: 4, store: redisStore(redis.url) });
  await pacer.run(() => {});
  await redis.stop();
  expect(await elapsedMs([pacer], 8)).toBeGreaterThan(7 * 4 * 20);

  const starts: number[] = [];
  const answer = await pacer.run(() => ({
    status: starts.push(performance.now()) === 1 ? 429 : 200,
    headers: { 'retry-after': '0.4' },
  }));
  expect(answer.status).toBe(200);
  expect(starts[1] - starts[0]).toBeGreaterThanOrEqual(400);
});

test('with the store down, a shared circuit opens and closes on each instance by itself', async () => {
  const pacer = instance(createPacer, {
    store: redisStore(redis.url),
    breaker: { threshold: 1, openFor: '400ms', shared: true },
    retry: { retries: 1, base: '1ms' },
  });
  await pacer.run(() => {});
  await redis.stop();
  const starts: number[] = [];
  await pacer.run(() => ({ status: starts.push(performance.now()) === 1 ? 429 : 200, headers: {} }));
  expect(starts[1] - starts[0]).toBeGreaterThan(399);
  expect(await pacer.run(() => 'sent')).toBe('sent');
});
