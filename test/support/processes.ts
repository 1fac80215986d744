import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';

const OUTPUT_KEPT_CHARACTERS = 100_000;

// Its input closes when the test process ends, however it ends, and the server's process group follows.
const WATCHDOG = 'read _; kill -9 "-$1"; [ -z "$2" ] || rm -rf "$2"';

export interface ServerOptions {
  /** What the server prints once it takes connections. Without it, the caller does its own waiting. */
  ready?: RegExp;
  startTimeoutMs?: number;
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** A folder to remove once the server has ended. */
  scratch?: string;
}

export interface Server {
  pid: number;
  /** The latest of what it wrote to stdout and stderr. */
  output: () => string;
  /** Its exit code, or null if a signal ended it. */
  exited: Promise<number | null>;
  /** Kills it and its children, even when paused. Safe to call twice. */
  stop: () => Promise<void>;
}

/** Starts a program that cannot outlive the tests, even if they are killed. */
export async function startServer(
  program: string,
  args: string[],
  { ready, cwd, env, scratch = '', startTimeoutMs = 60_000 }: ServerOptions = {},
): Promise<Server> {
  const child = spawn(program, args, { cwd, env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  await new Promise((resolve, reject) => child.once('spawn', resolve).once('error', reject));
  const pid = child.pid!;
  const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'watchdog', String(pid), scratch], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const dismiss = () => watchdog.stdin.destroy();
  child.once('exit', dismiss);
  const cleanedUp = new Promise((resolve) => watchdog.once('exit', resolve));
  const exited = new Promise<number | null>((resolve) => child.once('close', resolve));

  async function stop() {
    child.ref();
    watchdog.ref();
    dismiss();
    await Promise.all([exited, cleanedUp]);
  }

  let output = '';
  const started = new Promise<void>((resolve, reject) => {
    const fail = (what: string) => reject(new Error(`${program} ${what}:\n${output}`));
    const timer = setTimeout(fail, startTimeoutMs, 'did not start in time');
    const succeed = () => {
      clearTimeout(timer);
      resolve();
    };
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => {
        output = (output + text).slice(-OUTPUT_KEPT_CHARACTERS);
        if (ready?.test(output)) succeed();
      });
    }
    void exited.then((code) => {
      clearTimeout(timer);
      fail(`ended with code ${code} before it was ready`);
    });
    if (!ready) succeed();
  });
  try {
    await started;
  } catch (error) {
    await stop();
    throw error;
  }

  // A server that a failed test forgot to stop must not hold the run open.
  for (const handle of [child, watchdog]) handle.unref();
  for (const pipe of [child.stdout, child.stderr, watchdog.stdin]) (pipe as Socket).unref();
  return { pid, output: () => output, exited, stop };
}
