import { contest } from '../harness/contest';
import { comparison, OURS, pick } from '../harness/report';
import { startCluster, startRedis, withServer } from '../harness/servers';
import { entriesFor, EXPRESS_RATE_LIMIT, FLEXIBLE, PIPELINED, ROOMY_LIMIT, THROTTLER } from './peers';

const PEERS = [FLEXIBLE, PIPELINED, EXPRESS_RATE_LIMIT, THROTTLER];
const BUSY = { keys: 10_000, inFlight: 64, expect: 'allowed' };
const FIXED_WINDOW = { algorithm: 'fixed-window', limit: ROOMY_LIMIT, window: '1d' };

export async function run(): Promise<void> {
  const row = comparison('Through Redis, in thousands of decisions a second unless stated', PEERS);
  const rates = async (entries: Record<string, object>) =>
    pick(await contest('decisions', entries), 'thousandsPerSecond');
  const onRedis = (use: (redisPort: number) => Promise<void>) =>
    withServer(startRedis, ({ port }) => use(port));

  for (const [name, work] of [
    ['One limit, 64 in flight, 10,000 keys', {}],
    ['The same, as a fixed window like theirs', { policy: FIXED_WINDOW }],
    ['640 in flight, 100,000 UUID keys', { inFlight: 640, keys: 100_000, keyShape: 'uuid' }],
    ['Three limits a request', { limits: 3 }],
  ] as const) {
    await onRedis(async (redisPort) => {
      row(name, await rates(entriesFor(PEERS, { ...BUSY, redisPort, ...work })), 'more');
    });
  }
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
    const entries = (limits: number) =>
      entriesFor([FLEXIBLE, PIPELINED], { ...BUSY, redisPort, cluster: true, limits });
    row('Cluster of three, 10,000 keys', await rates(entries(1)), 'more');
    row('The same, three limits a request', await rates(entries(3)), 'more');
  });
}
