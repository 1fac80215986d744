// Kinds of request and set-up beyond the headline one.
import { addedCpu, ipv4Of, type Traffic } from '../harness/http-load';
import { comparison, OURS, printHead, printRow, withSpread } from '../harness/report';
import { startRedis, withServer } from '../harness/servers';
import { POLICIES } from './algorithms';
import { entriesFor, EXPRESS_RATE_LIMIT, ROOMY_LIMIT, THROTTLER } from './peers';

const PROXIED: Traffic = { clients: 10_000, forwardedFor: ipv4Of };
const hops = (count: number) => Array.from({ length: count }, (_, hop) => `, 10.0.0.${hop + 1}`).join('');

async function besidePeers(): Promise<void> {
  const row = comparison('CPU added to other kinds of request, in µs, in memory', [
    EXPRESS_RATE_LIMIT,
    THROTTLER,
  ]);
  const kinds: [string, Traffic, object?][] = [
    ['no proxy', { clients: 1 }, { limit: 1_000_000 }],
    ['IPv6', { ...PROXIED, forwardedFor: (client) => `2001:db8:${client.toString(16)}:1:2:3:4:5` }],
    ['3 trusted hops', { ...PROXIED, forwardedFor: (client) => ipv4Of(client) + hops(3) }],
    ['30 trusted hops', { ...PROXIED, forwardedFor: (client) => ipv4Of(client) + hops(30) }],
    ['refused', { ...PROXIED, clients: 1000, status: 429 }, { limit: 1 }],
  ];
  for (const [name, traffic, work] of kinds) {
    row(
      `Express, ${name}`,
      await addedCpu(entriesFor([EXPRESS_RATE_LIMIT], { framework: 'express', ...work }), traffic),
      'less',
    );
  }
  const [, refused, work] = kinds.at(-1)!;
  row(
    'Nest, refused',
    await addedCpu(entriesFor([THROTTLER], { framework: 'nest', ...work }), refused),
    'less',
  );
}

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
    columns.push(await addedCpu(Object.fromEntries(entries), PROXIED));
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

export async function run(): Promise<void> {
  await besidePeers();
  await withServer(startRedis, ({ port }) => features(port));
}
