// Kinds of request beyond the headline one, beside the peers.
import { addedCpu, ipv4Of, PROXIED, type Traffic } from '../harness/http-load';
import { comparison } from '../harness/report';
import { entriesFor, EXPRESS_RATE_LIMIT, THROTTLER } from './peers';

const hops = (count: number) => Array.from({ length: count }, (_, hop) => `, 10.0.0.${hop + 1}`).join('');

export async function run(): Promise<void> {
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
      await addedCpu(entriesFor([EXPRESS_RATE_LIMIT], { framework: 'express', ...work }), traffic, 5),
      'less',
    );
  }
  const [, refused, work] = kinds.at(-1)!;
  row(
    'Nest, refused',
    await addedCpu(entriesFor([THROTTLER], { framework: 'nest', ...work }), refused, 5),
    'less',
  );
}
