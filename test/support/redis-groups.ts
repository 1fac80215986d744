// Real Redis servers that work together: a Cluster, and a master with a replica under sentinels.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { startRedis, type RedisOptions } from './redis';
import { until } from './until';

const SLOTS = 16_384;
const QUICK_SYNC = ['--repl-diskless-sync-delay', '0'];

/** A server with a client of the test's own. */
export async function startNode(options?: RedisOptions) {
  const server = await startRedis(options);
  const admin = new Redis(server.url, { protocol: 2, retryStrategy: () => 20, disconnectTimeout: 0 }).on(
    'error',
    () => undefined,
  );
  const stop = () => {
    admin.disconnect();
    return server.stop();
  };
  return { ...server, admin, stop };
}
type Node = Awaited<ReturnType<typeof startNode>>;

const inSync = (replica: Node) =>
  until(async () => (await replica.admin.info('replication')).includes('master_link_status:up'));

/** Three masters, each with a third of the slots. No node is ever thought dead unless the test says so. */
export async function startCluster(binary?: string) {
  const args = ['--cluster-enabled', 'yes', '--cluster-node-timeout', '600000', ...QUICK_SYNC];
  const start = () => startNode({ args, binary });
  const masters = await Promise.all([start(), start(), start()]);
  const nodes = [...masters];
  const ask = async (node: Node, ...words: (string | number)[]) =>
    String(await node.admin.call('CLUSTER', ...words));
  const formed = () =>
    until(async () => {
      const views = await Promise.all(nodes.map((node) => ask(node, 'INFO')));
      return views.every((view) => view.includes('state:ok') && view.includes(`known_nodes:${nodes.length}`));
    });
  const thirdOf = (slot: number) => Math.floor((slot * 3) / SLOTS);
  const slots = Array.from({ length: SLOTS }, (_, slot) => slot);
  for (const [index, node] of masters.entries()) {
    await ask(node, 'SET-CONFIG-EPOCH', index + 1);
    await ask(node, 'ADDSLOTS', ...slots.filter((slot) => thirdOf(slot) === index));
  }
  for (const [index, node] of masters.entries())
    await ask(node, 'MEET', '127.0.0.1', masters[(index + 1) % 3].port);
  await formed();

  return {
    masters,
    seeds: masters.map(({ port }) => ({ host: '127.0.0.1', port })),
    /** The index of the master that held the slot at the start. */
    thirdOf,
    async addReplica(master: Node) {
      const replica = await start();
      nodes.push(replica);
      for (const { port } of masters) await ask(replica, 'MEET', '127.0.0.1', port);
      const masterId = await ask(master, 'MYID');
      await until(() => ask(replica, 'REPLICATE', masterId).catch(() => false));
      await Promise.all([formed(), inSync(replica)]);
      return replica;
    },
    /** Begins a slot's migration, and gives its two remaining steps. */
    async migrate(slot: number, from: Node, to: Node) {
      const [fromId, toId] = [await ask(from, 'MYID'), await ask(to, 'MYID')];
      await ask(to, 'SETSLOT', slot, 'IMPORTING', fromId);
      await ask(from, 'SETSLOT', slot, 'MIGRATING', toId);
      return {
        async moveKeys(count = 1000) {
          const keys = await from.admin.cluster('GETKEYSINSLOT', slot, count);
          if (keys.length > 0)
            await from.admin.call('MIGRATE', '127.0.0.1', to.port, '', 0, 20_000, 'KEYS', ...keys);
        },
        async finish() {
          for (const node of new Set([to, from, ...masters])) await ask(node, 'SETSLOT', slot, 'NODE', toId);
        },
      };
    },
    stop: () => Promise.all(nodes.map((node) => node.stop())),
  };
}

/** A master, its replica and three sentinels, which call the master dead after a second's silence. */
export async function startSentinels() {
  const name = 'limits';
  const master = await startNode({ args: QUICK_SYNC });
  const replica = await startNode({ args: ['--replicaof', '127.0.0.1', String(master.port)] });
  await inSync(replica);
  const folder = mkdtempSync(join(tmpdir(), 'weirgate-sentinel-'));
  const sentinels = await Promise.all(
    [1, 2, 3].map((number) => {
      const file = join(folder, `${number}.conf`);
      const settings = [
        `monitor ${name} 127.0.0.1 ${master.port} 2`,
        `down-after-milliseconds ${name} 1000`,
        `failover-timeout ${name} 3000`,
      ];
      writeFileSync(file, settings.map((line) => `sentinel ${line}\n`).join(''));
      return startNode({ args: [file, '--sentinel'] });
    }),
  );
  const acquainted = async ({ admin }: Node) =>
    (await admin.info('sentinel')).includes('slaves=1,sentinels=3');
  await Promise.all(sentinels.map((sentinel) => until(() => acquainted(sentinel))));
  return {
    master,
    replica,
    sentinels,
    options: { name, sentinels: sentinels.map(({ port }) => ({ host: '127.0.0.1', port })) },
    async stop() {
      await Promise.all([master, replica, ...sentinels].map((node) => node.stop()));
      rmSync(folder, { recursive: true });
    },
  };
}
