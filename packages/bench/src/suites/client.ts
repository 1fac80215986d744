// The outbound half: a fleet of processes drains a backlog through someone else's rate limit.
import { fork, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { PER_SECOND, PROVIDERS } from '../client/servers';
import type { ClientName, Order, Tally } from '../client/worker';
import { printHead, printRow } from '../harness/report';
import { startRedis } from '../harness/servers';

const PROCESSES = 4;
const JOBS = Number(process.env.CLIENT_JOBS ?? 2000);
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

export async function run(): Promise<void> {
  const jobs = Math.ceil(JOBS / PROCESSES);
  const total = jobs * PROCESSES;
  const title = `${PROCESSES} processes drain ${total} jobs through a limit of ${PER_SECOND} a second`;
  printHead(title, 'Provider', 'Client', 'Seconds', 'Of the allowed rate', 'Calls', 'Refused', 'Jobs failed');

  const redis = await startRedis();
  try {
    for (const { name, start, sendsHeaders } of PROVIDERS) {
      for (const client of CLIENTS) {
        if (client === 'Weirgate, headers alone' && !sendsHeaders) continue;
        const { url, stop } = await start();
        const order = { client, url, redisUrl: redis.url, id: randomUUID(), jobs, perSecond: PER_SECOND };
        const { seconds, calls, served } = await drain(order).finally(stop);
        const rate = percent(served / seconds / PER_SECOND);
        const refused = `${calls - served} (${percent((calls - served) / calls)})`;
        printRow(name, client, seconds.toFixed(1), rate, calls, refused, total - served);
      }
    }
  } finally {
    await redis.stop();
  }
  console.log("\nA client that also spends the provider's opening burst can pass 100% of the rate.");
}
