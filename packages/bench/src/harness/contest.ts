// Runs contenders side by side: each in a process of its own, so that none shares another's compiled code or heap,
// and in turns, so that a slow spell of the machine falls on all of them.
import { fork, type ChildProcess } from 'node:child_process';
import { join } from 'node:path';

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 7);

export type Figures = Record<string, number>;

/** What a module in `contenders/` offers once it is set up: named steps, each giving figures. */
export type Steps = Record<string, () => Figures | Promise<Figures>>;

export interface Contender {
  ask(step: string): Promise<Figures>;
  stop(): void;
}

function exchange(child: ChildProcess, message: object): Promise<Figures> {
  return new Promise((resolve, reject) => {
    const died = (code: number | null) =>
      reject(new Error(`A contender exited with ${code} on ${JSON.stringify(message)}`));
    child.once('exit', died).once('message', (figures) => {
      child.off('exit', died);
      resolve(figures as Figures);
    });
    child.send(message);
  });
}

export async function startContender(module: string, settings: object): Promise<Contender> {
  const env = { ...process.env, NODE_ENV: 'production' };
  const child = fork(join(__dirname, 'contender-process.js'), {
    env,
    execArgv: ['--expose-gc'],
  });
  await exchange(child, { module, settings });
  return { ask: (step) => exchange(child, { step }), stop: () => void child.disconnect() };
}

/** Each contender's figures for each round, after one round to warm up. */
export async function contest(
  module: string,
  entries: Record<string, object>,
  round: (contender: Contender, name: string) => Promise<Figures> = (contender) => contender.ask('round'),
  rounds = ROUNDS,
): Promise<Record<string, Figures[]>> {
  const running: [string, Contender][] = [];
  const results = Object.fromEntries(Object.keys(entries).map((name) => [name, [] as Figures[]]));
  try {
    for (const [name, settings] of Object.entries(entries))
      running.push([name, await startContender(module, settings)]);
    for (let turn = 0; turn <= rounds; turn++) {
      for (const [name, contender] of running) {
        const figures = await round(contender, name);
        if (turn > 0) results[name].push(figures);
      }
      running.push(running.shift()!);
    }
  } finally {
    for (const [, contender] of running) contender.stop();
  }
  return results;
}
