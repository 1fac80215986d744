import { execFileSync } from 'node:child_process';
import { resolve } from 'node:path';
import { freePort } from './ports';
import { startServer } from './processes';

const compiled = new Set<string>();

/** Runs an example app as its own process, on loopback. Needs the root package built. */
export async function startTemplate(name: string, settings: NodeJS.ProcessEnv = {}) {
  const cwd = resolve(__dirname, '../../examples', name);
  if (!compiled.has(name)) {
    execFileSync(process.execPath, [require.resolve('typescript/bin/tsc'), '-b'], { cwd, stdio: 'inherit' });
    compiled.add(name);
  }
  const port = await freePort();
  const env = { ...settings, HOST: '127.0.0.1', PORT: String(port) };
  const server = await startServer(process.execPath, ['dist/main.js'], {
    cwd,
    env,
    ready: /Listening on port/,
  });
  return { ...server, port, url: `http://127.0.0.1:${port}` };
}
