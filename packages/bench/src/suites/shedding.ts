// Requests arrive at random, whether or not earlier ones were answered: a tenth critical, the rest normal or low.
import { Agent, get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { CAPACITY_PER_SECOND } from '../contenders/overloaded-server';
import { startContender } from '../harness/contest';
import { printHead, printRow, quantile, short } from '../harness/report';

const GIVE_UP_MS = 2000;

interface Answer {
  priority: string;
  ok: boolean;
  ms: number;
}

async function offer(port: number, perSecond: number, seconds: number): Promise<Answer[]> {
  const agent = new Agent({ keepAlive: true });
  const ask = (priority: string) =>
    new Promise<Answer>((resolve) => {
      const sentAtMs = performance.now();
      const end = (ok: boolean) => resolve({ priority, ok, ms: performance.now() - sentAtMs });
      const target = {
        host: '127.0.0.1',
        port,
        path: `/${priority}`,
        agent,
        signal: AbortSignal.timeout(GIVE_UP_MS),
      };
      get(target, (response) => response.resume().on('end', () => end(response.statusCode === 200))).on(
        'error',
        () => end(false),
      );
    });
  const answers: Promise<Answer>[] = [];
  const startMs = performance.now();
  for (let dueMs = 0; dueMs < seconds * 1000; dueMs -= (Math.log(1 - Math.random()) * 1000) / perSecond) {
    while (performance.now() - startMs < dueMs) await sleep(1);
    const draw = Math.random();
    answers.push(ask(draw < 0.1 ? 'critical' : draw < 0.6 ? 'normal' : 'low'));
  }
  return Promise.all(answers).finally(() => agent.destroy());
}

export async function run(): Promise<void> {
  const title = `Adaptive shedding on default settings, on a server that can do ${CAPACITY_PER_SECOND} requests a second`;
  printHead(title, 'Server', 'Load', 'Critical served', 'Critical p99 in ms', 'All served');
  const percent = (answers: Answer[]) =>
    `${((100 * answers.filter(({ ok }) => ok).length) / answers.length).toFixed(1)}%`;
  for (const adaptive of [true, false]) {
    const server = await startContender('overloaded-server', { adaptive });
    const { port } = await server.ask('status');
    for (const [phase, times, seconds] of [
      ['0.3 times capacity', 0.3, 5],
      ['3 times, its first 2 s', 3, 2],
      ['3 times, the next 10 s', 3, 10],
      ['0.3 times again', 0.3, 5],
    ] as const) {
      const answers = await offer(port, CAPACITY_PER_SECOND * times, seconds);
      const critical = answers.filter(({ priority }) => priority === 'critical');
      const p99 = quantile(
        critical.map(({ ms }) => ms),
        0.99,
      );
      printRow(adaptive ? 'Adaptive' : 'Unprotected', phase, percent(critical), short(p99), percent(answers));
    }
    server.stop();
  }
}
