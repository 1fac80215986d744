// The benchmarks start the same real servers as the tests, from the same TypeScript.
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { register } from 'ts-node';

export interface Server {
  url: string;
  port: number;
  stop: () => Promise<void>;
}

register({
  transpileOnly: true,
  skipProject: true,
  compilerOptions: { module: 'node16', moduleResolution: 'node16', target: 'es2022' },
});
const support = (name: string): unknown => createRequire(__filename)(`../../../../test/support/${name}.ts`);

export const { startRedis } = support('redis') as {
  startRedis: (options?: { args?: string[] }) => Promise<Server>;
};
export const { startServer } = support('processes') as {
  startServer: (program: string, args: string[], options: object) => Promise<{ stop: () => Promise<void> }>;
};
export const { freePort } = support('ports') as { freePort: () => Promise<number> };
export const { findProgram } = support('programs') as { findProgram: (name: string) => string };

/** Three masters. The result stands for the first. */
export async function startCluster(): Promise<Server> {
  const nodes: Server[] = [];
  while (nodes.length < 3) {
    nodes.push(
      await startRedis({ args: ['--cluster-enabled', 'yes', '--cluster-port', String(await freePort())] }),
    );
  }
  const addresses = nodes.map(({ port }) => `127.0.0.1:${port}`);
  execFileSync(findProgram('redis-cli'), ['--cluster', 'create', ...addresses, '--cluster-yes']);
  for (const { url } of nodes) {
    const client = new Redis(url);
    while (!(await client.cluster('INFO')).includes('cluster_state:ok')) await sleep(50);
    client.disconnect();
  }
  return { ...nodes[0], stop: async () => void (await Promise.all(nodes.map((node) => node.stop()))) };
}

export async function withServer(
  start: () => Promise<Server>,
  use: (server: Server) => Promise<void>,
): Promise<void> {
  const server = await start();
  try {
    await use(server);
  } finally {
    await server.stop();
  }
}
