// Kinds of request beyond the headline one, beside the peers.
import { ipv4Of, PROXIED, type Traffic } from '../harness/http-load';
import { addedCpuTable } from './added-cpu';

const via = (forwardedFor: Traffic['forwardedFor']): Traffic => ({ ...PROXIED, forwardedFor });
const hops = (count: number) => Array.from({ length: count }, (_, hop) => `, 10.0.0.${hop + 1}`).join('');

const IPV6 = via((client) => `2001:db8:${client.toString(16)}:1:2:3:4:5`);
const REFUSED: Traffic = { ...PROXIED, clients: 1000, status: 429 };

export async function run(): Promise<void> {
  const row = addedCpuTable('CPU added to other kinds of request, in µs, in memory', 5);
  const framework = 'express';
  await row('Express, no proxy', { framework, limit: 1_000_000 }, { clients: 1 });
  await row('Express, IPv6', { framework }, IPV6);
  for (const count of [3, 30]) {
    const chain = via((client) => ipv4Of(client) + hops(count));
    await row(`Express, ${count} trusted hops`, { framework }, chain);
  }
  await row('Express, `RateLimit` headers', { framework, headers: 'ietf' }, PROXIED);
  await row('Express, refused', { framework, limit: 1 }, REFUSED);
  await row('Nest, refused', { framework: 'nest', limit: 1 }, REFUSED);
  await row('Nest on Fastify, refused', { framework: 'nest-fastify', limit: 1 }, REFUSED);
}
