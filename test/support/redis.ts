import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from './ports';
import { startServer } from './processes';
import { findProgram, isProgramName } from './programs';

export interface RedisOptions {
  /** Further arguments, which win over the defaults. A configuration file goes first, as Redis wants it. */
  args?: string[];
  port?: number;
  /** A path, or a name that `findProgram` knows, such as 'redis-6.2' or 'valkey'. */
  binary?: string;
}

export interface RedisServer {
  url: string;
  port: number;
  /** The server's own process, so that a test can pause or kill it. */
  pid: number;
  stop: () => Promise<void>;
}

/** Starts a real, empty Redis on loopback, in a folder of its own, with nothing saved to disk. */
export async function startRedis(options: RedisOptions = {}): Promise<RedisServer> {
  const { args = [], binary = 'redis-server' } = options;
  const program = isProgramName(binary) ? findProgram(binary) : binary;
  const file = args.slice(0, 1).filter((first) => !first.startsWith('--'));

  for (let attemptsLeft = 2; ; attemptsLeft--) {
    const port = options.port ?? (await freePort());
    const scratch = mkdtempSync(join(tmpdir(), 'weirgate-redis-'));
    const defaults = ['--port', String(port), '--bind', '127.0.0.1', '--save', '', '--dir', scratch];
    try {
      const { pid, stop } = await startServer(program, [...file, ...defaults, ...args.slice(file.length)], {
        ready: /ready to accept connections|sentinel id is/i,
        scratch,
      });
      return { url: `redis://127.0.0.1:${port}`, port, pid, stop };
    } catch (error) {
      // Another worker can take the port between the check and the start.
      const portWasTaken = options.port === undefined && /already in use/i.test(String(error));
      if (!portWasTaken || attemptsLeft === 0) throw error;
    }
  }
}
