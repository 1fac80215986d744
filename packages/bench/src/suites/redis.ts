import { contest } from '../harness/contest';
import { comparison, OURS, pick } from '../harness/report';
import { startCluster, startRedis, withServer } from '../harness/servers';
import { entriesFor, EXPRESS_RATE_LIMIT, FLEXIBLE, PIPELINED, THROTTLER } from './peers';

const PEERS = [FLEXIBLE, PIPELINED, EXPRESS_RATE_LIMIT, THROTTLER];
const BUSY = { keys: 10_000, inFlight: 64, expect: 'allowed' };

export async function run(): Promise<void> {
  const row = comparison('Through Redis, in thousands of decisions a second unless stated', PEERS);
  const rates = async (entries: Record<string, object>) =>
    pick(await contest('decisions', entries), 'thousandsPerSecond');
  const onRedis = (use: (redisPort: number) => Promise<void>) =>
    withServer(startRedis, ({ port }) => use(port));

  await onRedis(async (redisPort) => {
    row(
      'One limit, 64 in flight, 10,000 keys',
      await rates(entriesFor(PEERS, { ...BUSY, redisPort })),
      'more',
    );
  });
  await onRedis(async (redisPort) => {
    row('Three limits a request', await rates(entriesFor(PEERS, { ...BUSY, redisPort, limits: 3 })), 'more');
  });
  await onRedis(async (redisPort) => {
    const results = await contest(
      'decisions',
      entriesFor(PEERS, { ...BUSY, redisPort, inFlight: 1, latency: true }),
    );
    row('One call at a time, p50 in µs', pick(results, 'p50Micros'), 'less');
    row('One call at a time, p99 in µs', pick(results, 'p99Micros'), 'less');
  });
  await onRedis(async (redisPort) => {
    const entries = entriesFor(PEERS, { ...BUSY, redisPort, keys: 100, limit: 5, expect: 'refused' });
    const { blocking, ...asking } = await rates({
      ...entries,
      blocking: { ...entries[FLEXIBLE], inMemoryBlock: true },
    });
    row('A flood on 100 refused keys', asking, 'more');
    row('The same, with the peer blocking in memory', { [OURS]: asking[OURS], [FLEXIBLE]: blocking }, 'more');
  });
  await withServer(startCluster, async ({ port: redisPort }) => {
    const entries = entriesFor([FLEXIBLE, PIPELINED], { ...BUSY, redisPort, cluster: true });
    row('Cluster of three, 10,000 keys', await rates(entries), 'more');
  });
}
