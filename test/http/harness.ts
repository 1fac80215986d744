import { once } from 'node:events';
import { request as httpRequest, type IncomingHttpHeaders, type RequestOptions } from 'node:http';
import type { AddressInfo, ListenOptions } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { memoryStore } from '@weirgate/core';
import { redisStore } from '@weirgate/core/redis';
import { createTestClock } from '@weirgate/core/testing';
import { startRedis, type RedisServer } from '../support/redis';
import type { AppSpec, Platform } from './apps/types';

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: any;
}

type Headers = Record<string, string | string[]>;

/** Sends the target exactly as it is spelled, on a connection of its own. `abort` hangs up, and resolves `reply` with status 0. */
export function open(to: RequestOptions, line = 'GET /', headers: Headers = {}, body?: unknown) {
  const [method, path] = line.split(' ');
  const json = body === undefined ? {} : { 'content-type': 'application/json' };
  const request = httpRequest({ agent: false, ...to, method, path, headers: { ...json, ...headers } });
  const reply = new Promise<Reply>((resolve) => {
    const broken = () => resolve({ status: 0, headers: {}, body: undefined });
    request.on('error', broken).on('response', (response) => {
      response.toArray().then((chunks) => {
        const text = Buffer.concat(chunks).toString();
        const isJson = text !== '' && response.headers['content-type']?.includes('json');
        resolve({
          status: response.statusCode!,
          headers: response.headers,
          body: isJson ? JSON.parse(text) : text,
        });
      }, broken);
    });
  });
  request.end(body === undefined ? undefined : JSON.stringify(body));
  return { reply, abort: () => void request.destroy() };
}

/** Waits for something that another party does, such as the server noticing a closed socket. */
export async function until(condition: () => unknown): Promise<void> {
  for (const deadline = Date.now() + 20_000; !(await condition()); await sleep(2)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${condition}`);
  }
}

/** A handler that holds each request until the test lets it go. */
export function holding() {
  const held: { response: any; finish: (status?: number) => void; fail: (error: Error) => void }[] = [];
  const handle = (_request, response) => new Promise((finish, fail) => held.push({ response, finish, fail }));
  return { held, handle };
}

export type StoreName = 'memory' | 'redis';
export const STORES: StoreName[] = ['memory', 'redis'];

/** The top of an hour, so that windows which follow the clock start with the test. */
const START_MS = Date.UTC(2030, 0, 15, 12);

/** Returns `start`, which builds an app on a test clock and has it closed after the test. */
export function useApps(platform: Platform) {
  const cleanUps: (() => unknown)[] = [];
  let redis: Promise<RedisServer> | undefined;
  let apps = 0;
  afterEach(async () => {
    for (const cleanUp of cleanUps.splice(0)) await cleanUp();
  });
  afterAll(async () => (await redis)?.stop());

  return async function start(
    spec: AppSpec,
    storeName: StoreName = 'memory',
    listen: ListenOptions = { host: '127.0.0.1', port: 0 },
  ) {
    const clock = createTestClock(START_MS);
    const store =
      storeName === 'memory'
        ? memoryStore({ clock: clock.now })
        : redisStore((await (redis ??= startRedis())).url, {
            prefix: `app${apps++}`,
            timeout: '20s',
            clock: clock.now,
          });
    const warnings: string[] = [];
    const errors: any[] = [];
    const logger = { info() {}, error() {}, warn: ({ code }) => void warnings.push(code) };
    const { server, limiter, close } = await platform.build(
      { store, logger, app: [{ route: 'GET /' }], ...spec },
      errors,
    );
    cleanUps.push(async () => {
      server.closeAllConnections();
      server.close();
      await close();
    });
    await once(server.listen(listen), 'listening');
    const to = listen.path
      ? { socketPath: listen.path }
      : { host: '127.0.0.1', port: (server.address() as AddressInfo).port };

    const send = (line?: string, headers?: Headers, body?: unknown) => open(to, line, headers, body).reply;
    return {
      clock,
      limiter,
      server,
      warnings,
      errors,
      to,
      send,
      open: (line?: string, headers?: Headers, body?: unknown) => open(to, line, headers, body),
      status: async (line?: string, headers?: Headers, body?: unknown) =>
        (await send(line, headers, body)).status,
      /** The statuses of `count` requests, one after the other. */
      async statuses(count: number, line?: string, headers?: Headers, body?: unknown) {
        const statuses: number[] = [];
        while (statuses.length < count) statuses.push((await send(line, headers, body)).status);
        return statuses;
      },
      remaining: async (policy: string, key: any = { ip: '127.0.0.1' }) =>
        (await limiter.peek(policy, key)).remaining,
    };
  };
}

export type Start = ReturnType<typeof useApps>;

/** Signs in whoever the `x-user` and `x-plan` headers name, as Passport would. */
export function signIn(request: any): void {
  if (request.headers['x-user'])
    request.user = { id: request.headers['x-user'], plan: request.headers['x-plan'] };
}

/** An app whose one default policy, `api`, is `policy`. */
export const withApi = (policy: object, rest: AppSpec = {}): AppSpec => ({
  policies: { api: { limit: 1, window: '1m', ...policy } },
  defaults: 'api',
  ...rest,
});
