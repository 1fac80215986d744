// One process of the fleet. It says when it is ready, drains its jobs on "go", and reports.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { createPacedFetch, type PacedFetchOptions } from '@weirgate/client';
import { redisStore } from '@weirgate/core/redis';
import Bottleneck from 'bottleneck';
import { Redis } from 'ioredis';

/** Calls in flight from one process, for every client. */
const CONCURRENCY = 10;
/** The other clients retry until they get through, or nearly. */
const MAX_ATTEMPTS = 100;

export type ClientName = keyof typeof CLIENTS;

export interface Order {
  client: ClientName;
  url: string;
  redisUrl: string;
  /** Keeps this run's state in Redis apart from the others'. */
  id: string;
  jobs: number;
  perSecond: number;
}

export interface Tally {
  calls: number;
  served: number;
}

const order = JSON.parse(process.argv[2]) as Order;
const tally: Tally = { calls: 0, served: 0 };

async function call(): Promise<Response> {
  tally.calls++;
  const response = await fetch(order.url);
  await response.arrayBuffer();
  if (response.ok) tally.served++;
  else if (response.status !== 429 && response.status !== 503) throw new Error(`Got ${response.status}.`);
  return response;
}

/** What a careful person writes by hand: obey `Retry-After`, else back off with jitter. */
async function withRetries(send: () => Promise<Response>): Promise<void> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const { ok, headers } = await send();
    if (ok) return;
    await sleep(
      Number(headers.get('retry-after')) * 1000 || Math.random() * Math.min(2000, 100 * 2 ** attempt),
    );
  }
}

/** A job runs in one of a few loops, each of which takes the next when it is done. */
async function inLoops(job: () => Promise<unknown>): Promise<void> {
  let left = order.jobs;
  const loop = async () => {
    while (left-- > 0) await job();
  };
  await Promise.all(Array.from({ length: CONCURRENCY }, loop));
}

function weirgate(pace: Partial<PacedFetchOptions>) {
  const store = redisStore(order.redisUrl);
  const paced = createPacedFetch({ name: order.id, store, concurrency: CONCURRENCY, fetch: call, ...pace });
  return () => Promise.allSettled(Array.from({ length: order.jobs }, () => paced(order.url)));
}

const CLIENTS = {
  Weirgate: () => weirgate({ limit: order.perSecond, window: '1s' }),
  'Weirgate, headers alone': () => weirgate({}),
  'Plain retries': () => () => inLoops(() => withRetries(call)),
  // Clustered through the same Redis, and evenly spaced at the provider's rate.
  Bottleneck: async () => {
    const connection = new Bottleneck.IORedisConnection({ client: new Redis(order.redisUrl), Redis });
    const limiter = new Bottleneck({ id: order.id, connection, minTime: 1000 / order.perSecond });
    await limiter.ready();
    return () => inLoops(() => withRetries(() => limiter.schedule(call)));
  },
};

async function main(): Promise<void> {
  process.once('disconnect', () => process.exit());
  const drain = await CLIENTS[order.client]();
  // Node loads fetch on first use, which is no part of any client's pace.
  await fetch('data:,');
  process.send!({ ready: true });
  await once(process, 'message');
  await drain();
  process.send!(tally);
}

void main();
