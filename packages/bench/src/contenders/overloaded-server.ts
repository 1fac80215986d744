// An Express server of known capacity: its handlers share a small pool, as they would a database's connections.
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { memoryStore } from '@weirgate/core';
import { createRateLimit } from '@weirgate/express';
import express from 'express';
import type { Steps } from '../harness/contest';

const POOL_SIZE = 10;
const WORK_MS = 25;
export const CAPACITY_PER_SECOND = (POOL_SIZE * 1000) / WORK_MS;

export async function setUp({ adaptive }: { adaptive: boolean }): Promise<Steps> {
  const waiting: (() => void)[] = [];
  let busy = 0;
  const app = express();
  if (adaptive) {
    const limit = createRateLimit({ store: memoryStore(), policies: { load: { algorithm: 'adaptive' } } });
    app.use(
      limit('load', {
        routes: { 'GET /critical': { priority: 'critical' }, 'GET /low': { priority: 'low' } },
      }),
    );
  }
  app.get('/:priority', async (_request, response) => {
    if (busy < POOL_SIZE) busy++;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    await sleep(WORK_MS);
    const next = waiting.shift();
    if (next) next();
    else busy--;
    response.end('ok');
  });
  const server = app.listen({ port: 0, host: '127.0.0.1', backlog: 4096 });
  await new Promise((resolve) => server.once('listening', resolve));
  return { status: () => ({ port: (server.address() as AddressInfo).port }) };
}
