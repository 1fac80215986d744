import type { Policy } from '@weirgate/core';
import { contest } from '../harness/contest';
import { pick, printHead, printRow, withSpread } from '../harness/report';
import { startRedis, withServer } from '../harness/servers';
import { ROOMY_LIMIT } from './peers';

export const POLICIES: Record<string, (limit: number) => Policy> = {
  'token-bucket': (limit) => ({ limit, window: '30d' }),
  'leaky-bucket': (limit) => ({ algorithm: 'leaky-bucket', limit, window: '30d' }),
  'sliding-window': (limit) => ({ algorithm: 'sliding-window', limit, window: '30d' }),
  'fixed-window': (limit) => ({ algorithm: 'fixed-window', limit, window: '30d' }),
  'calendar-month': (limit) => ({ limit, window: 'calendar-month' }),
  'sliding-log': (limit) => ({ algorithm: 'sliding-log', limit, window: '30d' }),
  concurrency: (limit) => ({ algorithm: 'concurrency', limit, lease: '1h' }),
};

async function rates(works: Record<string, object>, redisPort: number | undefined) {
  const common = { library: 'weirgate', redisPort, inFlight: redisPort ? 64 : 1 };
  const entries = Object.entries(works).map(([name, work]) => [name, { ...common, ...work }] as const);
  return pick(await contest('decisions', Object.fromEntries(entries), undefined, 3), 'thousandsPerSecond');
}

export async function run(): Promise<void> {
  const each = (work: { limit: number; keys: number; expect: string }) =>
    Object.fromEntries(
      Object.entries(POLICIES).map(([name, policyOf]) => [name, { ...work, policy: policyOf(work.limit) }]),
    );
  const roomy = { limit: ROOMY_LIMIT, expect: 'allowed' };
  const allowed = {
    ...each({ ...roomy, keys: 10_000 }),
    'token-bucket, 100,000 UUID keys': { ...roomy, keys: 100_000, keyShape: 'uuid' },
    'token-bucket, a billion a month': { ...roomy, keys: 100, policy: { limit: 1e9, window: '30d' } },
    'token-bucket, hashed keys': { ...roomy, keys: 10_000, hashed: true },
    // One entry a millisecond at most, so the window sets the log's length.
    'sliding-log of 10 entries': {
      ...roomy,
      keys: 1,
      policy: { algorithm: 'sliding-log', limit: 1e9, window: '10ms' },
    },
    'sliding-log of 100,000 entries': {
      ...roomy,
      keys: 1,
      logEntries: 100_000,
      policy: { algorithm: 'sliding-log', limit: 1e9, window: '1000s' },
    },
  };
  const refused = each({ limit: 10, keys: 1000, expect: 'refused' });
  await withServer(startRedis, async ({ port }) => {
    const columns = [
      await rates(allowed, undefined),
      await rates(refused, undefined),
      await rates(allowed, port),
      await rates(refused, port),
    ];
    const title = 'Each algorithm, in thousands of decisions a second; an allowed slot is also released';
    printHead(title, 'Algorithm', 'Memory, allowed', 'Memory, refused', 'Redis, allowed', 'Redis, refused');
    for (const name of Object.keys(allowed))
      printRow(name, ...columns.map((column) => (column[name] ? withSpread(column[name]) : '')));
  });
}
