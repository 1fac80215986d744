// The outbound half: what it adds to a call, and how a fleet drains a backlog through someone else's rate limit.
import { fork, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { PER_SECOND, PROVIDERS, startUnlimited } from '../client/servers';
import type { ClientName, Order, Tally } from '../client/worker';
import type { Settings } from '../contenders/paced-calls';
import { contest } from '../harness/contest';
import { pick, printHead, printRow, withSpread } from '../harness/report';
import { startRedis, withServer } from '../harness/servers';

const PROCESSES = 4;
const JOBS = Number(process.env.CLIENT_JOBS ?? 1000);
const CLIENTS: ClientName[] = ['Weirgate', 'Weirgate, headers alone', 'Plain retries', 'Bottleneck'];

async function replyFrom<Reply>(worker: ChildProcess): Promise<Reply> {
  const [reply] = (await Promise.race([once(worker, 'message'), once(worker, 'exit')])) as [unknown];
  if (typeof reply !== 'object' || reply === null) throw new Error('A worker ended before it replied.');
  return reply as Reply;
}

/** The clock starts once every process has loaded, and stops when the last job is done. */
async function drain(order: Order) {
  const workers = Array.from({ length: PROCESSES }, () =>
    fork(join(__dirname, '../client/worker.js'), [JSON.stringify(order)]),
  );
  try {
    await Promise.all(workers.map(replyFrom));
    const startMs = performance.now();
    for (const worker of workers) worker.send('go');
    const tallies = await Promise.all(workers.map(replyFrom<Tally>));
    const sum = (field: keyof Tally) => tallies.reduce((total, tally) => total + tally[field], 0);
    return { seconds: (performance.now() - startMs) / 1000, calls: sum('calls'), served: sum('served') };
  } finally {
    for (const worker of workers) worker.kill();
  }
}

const percent = (share: number) => `${(share * 100).toFixed(1)}%`;

async function timeCalls(redisUrl: string, url: string): Promise<void> {
  const clients = ['Weirgate', 'Bottleneck', 'No client'] as const;
  const works: Record<string, Omit<Settings, 'client'>> = {
    'No network, one at a time': { inFlight: 1 },
    'No network, 64 in flight': { inFlight: 64 },
    'The same, shared through Redis': { inFlight: 64, redisUrl },
    '`fetch` on loopback, one at a time': { inFlight: 1, url },
  };
  printHead('Microseconds a call, under a limit that is never reached', 'Work', ...clients);
  for (const [work, settings] of Object.entries(works)) {
    const entries = Object.fromEntries(clients.map((client) => [client, { ...settings, client }]));
    const times = pick(await contest('paced-calls', entries), 'microseconds');
    printRow(work, ...clients.map((client) => withSpread(times[client])));
  }
}

async function drainBacklogs(redisUrl: string): Promise<void> {
  const jobs = Math.ceil(JOBS / PROCESSES);
  const total = jobs * PROCESSES;
  const title = `${PROCESSES} processes drain ${total} jobs through a limit of ${PER_SECOND} a second`;
  printHead(title, 'Provider', 'Client', 'Seconds', 'Of the allowed rate', 'Calls', 'Refused', 'Jobs failed');

  for (const { name, start, sendsHeaders } of PROVIDERS) {
    for (const client of CLIENTS) {
      if (client === 'Weirgate, headers alone' && !sendsHeaders) continue;
      const { url, stop } = await start();
      const order = { client, url, redisUrl, id: randomUUID(), jobs, perSecond: PER_SECOND };
      const { seconds, calls, served } = await drain(order).finally(stop);
      const rate = percent(served / seconds / PER_SECOND);
      const refused = `${calls - served} (${percent((calls - served) / calls)})`;
      printRow(name, client, seconds.toFixed(1), rate, calls, refused, total - served);
    }
  }
  console.log("\nA client that also spends the provider's opening burst can pass 100% of the rate.");
}

export const run = (): Promise<void> =>
  withServer(startRedis, async (redis) => {
    const provider = await startUnlimited();
    await timeCalls(redis.url, provider.url).finally(provider.stop);
    await drainBacklogs(redis.url);
  });
