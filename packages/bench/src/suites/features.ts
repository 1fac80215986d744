// What each of Weirgate's own features adds to a request.
import { addedCpu, PROXIED } from '../harness/http-load';
import { OURS, printHead, printRow, withSpread } from '../harness/report';
import { startRedis, withServer } from '../harness/servers';
import { POLICIES } from './algorithms';
import { entriesFor, ROOMY_LIMIT } from './peers';

const ROUNDS = 5;

const ALGORITHMS: Record<string, object> = {
  ...Object.fromEntries(
    Object.entries(POLICIES).map(([name, policyOf]) => [name, { policy: policyOf(ROOMY_LIMIT) }]),
  ),
  // Over a longer window, it would hold the requests back.
  'leaky-bucket': { policy: { algorithm: 'leaky-bucket', limit: ROOMY_LIMIT, window: '1s' } },
};

const plans = { free: { limit: 10 }, pro: { limit: ROOMY_LIMIT } };
const OTHERS = {
  adaptive: { policy: { algorithm: 'adaptive', floor: 1000 } },
  'plans, by user': { plan: 'pro', policy: { by: 'user', window: '1d', defaultPlan: 'free', plans } },
  'counting failures': {
    policy: { by: ['user', 'ip'], limit: ROOMY_LIMIT, window: '1d', count: 'failures' },
  },
  'the default `RateLimit` headers': { headers: 'ietf' },
  'metrics on': { metrics: true },
  '1 priced route': { routes: 1 },
  '1,000 priced routes': { routes: 1000 },
};
const SET_UPS: Record<string, object> = { ...ALGORITHMS, ...OTHERS };

/** Express in memory has every set-up. The other columns have those that work differently there. */
const VARYING = ['token-bucket', 'concurrency', 'plans, by user', 'counting failures'];

function measure(place: object, names: string[]) {
  const entries = names.map((name) => [name, entriesFor([], { ...place, ...SET_UPS[name] })[OURS]] as const);
  return addedCpu(Object.fromEntries(entries), PROXIED, ROUNDS);
}

export const run = (): Promise<void> =>
  withServer(startRedis, async ({ port: redisPort }) => {
    const columns = {
      'Express, memory': await measure({ framework: 'express' }, Object.keys(SET_UPS)),
      'Express, Redis': await measure({ framework: 'express', redisPort }, [...VARYING, 'sliding-log']),
      'Nest, memory': await measure({ framework: 'nest' }, [...VARYING, 'adaptive']),
    };
    printHead('CPU that each feature adds to a request, in µs', 'Set-up', ...Object.keys(columns));
    for (const name of Object.keys(SET_UPS))
      printRow(name, ...Object.values(columns).map((added) => (added[name] ? withSpread(added[name]) : '')));
  });
