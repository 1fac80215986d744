// What a client adds to a call when nothing holds it back.
import { createPacedFetch } from '@weirgate/client';
import { memoryStore } from '@weirgate/core';
import { redisStore } from '@weirgate/core/redis';
import Bottleneck from 'bottleneck';
import { Redis } from 'ioredis';
import type { Steps } from '../harness/contest';

export interface Settings {
  client: keyof typeof CLIENTS;
  inFlight: number;
  /** Without it, a call is answered in this process, which leaves only the client's own work. */
  url?: string;
  redisUrl?: string;
}

type Send = (url: string) => Promise<Response>;

const ROUND_MS = 250;
const NEVER_REACHED = 1e9;
const ANSWER = new Response(null, {
  headers: { RateLimit: `"api";r=${NEVER_REACHED};t=1`, 'RateLimit-Policy': `"api";q=${NEVER_REACHED};w=1` },
});

const CLIENTS = {
  Weirgate: (send: Send, { redisUrl }: Settings): Send =>
    createPacedFetch({
      name: `bench-${process.pid}`,
      limit: NEVER_REACHED,
      window: '1s',
      store: redisUrl === undefined ? memoryStore() : redisStore(redisUrl),
      fetch: send as typeof fetch,
    }),
  Bottleneck: (send: Send, { redisUrl }: Settings): Send => {
    const connection = redisUrl && new Bottleneck.IORedisConnection({ client: new Redis(redisUrl), Redis });
    const limiter = new Bottleneck({
      reservoir: NEVER_REACHED,
      maxConcurrent: 64,
      ...(connection && { id: `bench-${process.pid}`, connection }),
    });
    return (url) => limiter.schedule(send, url);
  },
  'No client': (send: Send): Send => send,
};

export function setUp(settings: Settings): Steps {
  const { client, inFlight, url } = settings;
  const call = CLIENTS[client](url === undefined ? () => Promise.resolve(ANSWER) : fetch, settings);
  return {
    async round() {
      let calls = 0;
      const startMs = performance.now();
      const loop = async () => {
        for (; performance.now() - startMs < ROUND_MS; calls++) await call(url ?? 'http://provider.test/');
      };
      await Promise.all(Array.from({ length: inFlight }, loop));
      return { microseconds: ((performance.now() - startMs) * 1000) / calls };
    },
  };
}
