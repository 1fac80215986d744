import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from './ports';
import { startServer } from './processes';
import { findProgram, type ProgramName } from './programs';

/** PostgreSQL refuses to run as root. */
function command(name: ProgramName, ...args: string[]): [string, string[]] {
  const program = findProgram(name);
  if (process.getuid?.() !== 0) return [program, args];
  return ['setpriv', ['--reuid=65534', '--regid=65534', '--clear-groups', program, ...args]];
}

/** Starts a real, empty PostgreSQL on loopback, which trusts the user `postgres`. */
export async function startPostgres() {
  const scratch = mkdtempSync(join(tmpdir(), 'weirgate-postgres-'));
  chmodSync(scratch, 0o777);
  const data = join(scratch, 'data');
  const setUp = command('initdb', '-D', data, '-U', 'postgres', '-A', 'trust', '--no-sync', '--no-locale');
  execFileSync(...setUp, { cwd: scratch, stdio: 'pipe' });
  const port = await freePort();
  const server = await startServer(
    ...command('postgres', '-D', data, '-h', '127.0.0.1', '-p', String(port), '-k', '', '-F'),
    { ready: /ready to accept connections/, cwd: scratch, scratch },
  );
  return {
    port,
    settings: { host: '127.0.0.1', port, user: 'postgres', database: 'postgres' },
    async stop() {
      // Unlike a kill, this frees its shared memory.
      process.kill(server.pid, 'SIGQUIT');
      await server.exited;
      await server.stop();
    },
  };
}
