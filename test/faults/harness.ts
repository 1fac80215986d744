import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createLimiter } from '@weirgate/core';
import { engineOf } from '@weirgate/core/internal';
import { redisStore } from '@weirgate/core/redis';
import { startProxy } from '../support/proxy';
import { startNode } from '../support/redis-groups';
import { until } from '../support/until';

export { until };

/** Long enough that a busy machine causes no outage of its own. */
export const TIMEOUT_MS = 400;
/** For tests in which no call is meant to time out. */
export const PATIENT = { timeout: '20s' };
/** What a timed assertion allows for a busy machine. The faults that it rules out take many seconds. */
export const MARGIN_MS = 1500;
export const RECOVERY_MS = 2000;

/** Nothing refills while a test runs. */
export const lasting = (limit, more = {}) => ({ limit, window: '3650d', ...more });
export const API = { api: lasting(100) };

const cleanUps = [];
export const afterTest = (cleanUp) => void cleanUps.push(cleanUp);
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
  jest.restoreAllMocks();
});

/** Stops the server when the test ends. */
export async function forTest(starting): Promise<any> {
  const server = await starting;
  afterTest(() => server.stop());
  return server;
}

export async function proxiedRedis(options?) {
  const redis = await forTest(startNode(options));
  return { redis, proxy: await forTest(startProxy(redis.port)) };
}

/** An ioredis client as an app would keep it. */
export function keep(client) {
  afterTest(() => client.disconnect());
  return client.on('error', () => undefined);
}

export function recorder() {
  const logs = [];
  const record =
    (level) =>
    ({ code }, message) =>
      logs.push({ level, code, message });
  const logger = { info: record('info'), warn: record('warn'), error: record('error') };
  return { logs, logger, codes: () => logs.map((log) => log.code) };
}

export function openOn(store, policies: any = API, options = {}) {
  const { logger, ...recorded } = recorder();
  const limiter: any = createLimiter({ store, policies, logger, ...options });
  afterTest(() => limiter.close());
  const events = [];
  for (const name of ['store-down', 'store-up']) limiter.on(name, () => events.push(name));
  const status = () => engineOf(limiter).status();
  return Object.assign(limiter, recorded, {
    events,
    status,
    down: () => until(() => !status().storeUp),
    up: () => until(() => status().storeUp),
    /** What the store itself has left for the key. */
    async left(key, policy = 'api') {
      const { remaining, degraded } = await limiter.peek(policy, key);
      expect(degraded).toBe(false);
      return remaining;
    },
  });
}

export function open(
  target,
  policies: any = API,
  { timeout = `${TIMEOUT_MS}ms`, prefix, clock, ...options }: any = {},
) {
  return openOn(redisStore(target, { timeout, prefix, clock }), policies, options);
}

/** A limiter that has reached its store. */
export async function connected(...args: Parameters<typeof open>) {
  const limiter = open(...args);
  await limiter.ready();
  await limiter.up();
  return limiter;
}

export const times = (count, make): Promise<any[]> =>
  Promise.all(Array.from({ length: count }, (_, at) => make(at)));

export function tally(decisions) {
  const count = (field) => decisions.filter((decision) => decision[field]).length;
  return { allowed: count('allowed'), degraded: count('degraded') };
}

export const burst = async (limiter, count, key = 'k', policy = 'api', options?) =>
  tally(await times(count, () => limiter.consume(policy, key, options)));

export async function timed(work) {
  const startedAtMs = performance.now();
  const result = await work();
  return [result, performance.now() - startedAtMs];
}

/** The promise's value if it needs no more than a turn of the event loop, so no timer and no round trip. */
export const atOnce = (promise) =>
  Promise.race([
    promise,
    new Promise((resolve) => setImmediate(() => setImmediate(resolve, 'still waiting'))),
  ]);

export function stall(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

export function freeze({ pid }) {
  process.kill(pid, 'SIGSTOP');
  let frozen = true;
  const thaw = () => {
    if (frozen) process.kill(pid, 'SIGCONT');
    frozen = false;
  };
  afterTest(thaw);
  return thaw;
}

export async function keysWithoutExpiry(admin) {
  const keys = await admin.keys('*');
  expect(keys).not.toEqual([]);
  const lifetimes = await Promise.all(keys.map((key) => admin.pttl(key)));
  return keys.filter((_, at) => lifetimes[at] === -1);
}

/** Runs Node on the built packages. `ended` gives its exit code and all that it printed. */
export function runNode(args, env = {}) {
  const child = spawn(process.execPath, args, { cwd: __dirname, env: { ...process.env, ...env } });
  afterTest(() => child.kill('SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  const ended = once(child, 'close').then(([code]) => ({ code, output: output.trim() }));
  return { child, ended, output: () => output };
}

/** Runs the body of an async function in a process of its own, with `createLimiter` and `redisStore` at hand. */
export const runScript = (body, env?) =>
  runNode(
    [
      '-e',
      `const { createLimiter } = require('@weirgate/core');
      const { redisStore } = require('@weirgate/core/redis');
      const logger = { info() {}, warn() {}, error() {} };
      (async () => { ${body} })();`,
    ],
    env,
  );
