import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { adminRouter, createRateLimit } from '@weirgate/express';
import express from 'express';
import request from 'supertest';

export const TOKEN = 'Bearer letmein';

const running: (() => Promise<void>)[] = [];
export const stopAll = () => Promise.all(running.splice(0).map((stop) => stop()));

/** An app on loopback, with the admin API at /ops. Callers pick their address, user and plan by header. */
export async function startApp({ framework = express, before = [], authorize, ...options }: any = {}) {
  const logger = { info: jest.fn(), warn: jest.fn(), error: jest.fn() };
  const limit = createRateLimit({
    policies: { api: { limit: 3, window: '1h', by: 'user' } },
    trustProxy: 'loopback',
    identify: ({ query }) => ({ user: query.user, plan: query.plan }),
    logger,
    ...options,
  });
  const app = framework();
  for (const middleware of before) app.use(middleware);
  app.use(
    '/ops',
    adminRouter(limit, { authorize: authorize ?? ((req) => req.get('authorization') === TOKEN) }),
  );
  app.use(limit(Object.keys(options.policies ?? { api: true })));
  app.use((_req, res) => res.send('app'));
  app.use((error, _req, res, _next) => res.status(500).send(error.message));

  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const stop = async () => {
    server.close();
    server.closeAllConnections();
    await limit.limiter.close();
  };
  running.push(stop);
  await limit.limiter.ready();

  /** The statuses of `times` ordinary requests. */
  async function visit({ ip = '192.0.2.1', ...query }: Record<string, string> = {}, times = 1) {
    const statuses: number[] = [];
    while (statuses.length < times) {
      statuses.push((await request(url).get('/').query(query).set('x-forwarded-for', ip)).status);
    }
    return statuses;
  }
  return {
    url,
    logger,
    stop,
    visit,
    limiter: limit.limiter,
    get: (path: string) => request(url).get(`/ops${path}`).set('authorization', TOKEN),
    post: (path: string, body?: any) =>
      request(url).post(`/ops${path}`).set('authorization', TOKEN).send(body),
  };
}

/** Polls until `read` gives `expected`. Fails with the last reading once `withinMs` has passed. */
export async function eventually(read: () => Promise<unknown>, expected: unknown, withinMs = 20_000) {
  for (const deadline = Date.now() + withinMs; ;) {
    const late = Date.now() > deadline;
    try {
      return expect(await read()).toEqual(expected);
    } catch (error) {
      if (late) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, 250));
  }
}
