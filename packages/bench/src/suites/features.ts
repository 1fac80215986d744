// What each of Weirgate's own features adds to a request.
import { addedCpu, PROXIED } from '../harness/http-load';
import { OURS, printHead, printRow, withSpread } from '../harness/report';
import { startRedis, withServer } from '../harness/servers';
import { POLICIES } from './algorithms';
import { entriesFor, ROOMY_LIMIT } from './peers';

async function features(redisPort: number): Promise<void> {
  const plans = { free: { limit: 10 }, pro: { limit: ROOMY_LIMIT } };
  const setUps: Record<string, object> = {
    ...Object.fromEntries(
      Object.entries(POLICIES).map(([name, policyOf]) => [name, { policy: policyOf(ROOMY_LIMIT) }]),
    ),
    adaptive: { policy: { algorithm: 'adaptive', floor: 1000 } },
    'the default `RateLimit` headers': { headers: 'ietf' },
    'plans, by user': { plan: 'pro', policy: { by: 'user', window: '1d', defaultPlan: 'free', plans } },
    'a `by` of two sources, counting failures': {
      policy: { by: ['user', 'ip'], limit: ROOMY_LIMIT, window: '1d', count: 'failures' },
    },
    'metrics on': { metrics: true },
    '1 priced route': { routes: 1 },
    '1,000 priced routes': { routes: 1000 },
  };
  // A leaky bucket would hold the requests back.
  setUps['leaky-bucket'] = { policy: { algorithm: 'leaky-bucket', limit: ROOMY_LIMIT, window: '1s' } };
  const columns = [];
  for (const place of [
    { framework: 'express' },
    { framework: 'express', redisPort },
    { framework: 'nest' },
  ]) {
    const entries = Object.entries(setUps)
      .filter(([, setUp]) => place.framework === 'express' || !('routes' in setUp))
      .map(([name, setUp]) => [name, entriesFor([], { ...place, ...setUp })[OURS]] as const);
    columns.push(await addedCpu(Object.fromEntries(entries), PROXIED, 3));
  }
  printHead(
    'CPU that each feature adds to a request, in µs',
    'Set-up',
    'Express, memory',
    'Express, Redis',
    'Nest, memory',
  );
  for (const name of Object.keys(setUps))
    printRow(name, ...columns.map((added) => (added[name] ? withSpread(added[name]) : '')));
}

export const run = (): Promise<void> => withServer(startRedis, ({ port }) => features(port));
