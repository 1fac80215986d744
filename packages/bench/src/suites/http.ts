import { PROXIED } from '../harness/http-load';
import { startRedis, withServer } from '../harness/servers';
import { addedCpuTable } from './added-cpu';

export async function run(): Promise<void> {
  const row = addedCpuTable('CPU added to a request, in µs; 10,000 clients behind a proxy', 7);
  await withServer(startRedis, async ({ port: redisPort }) => {
    for (const [title, framework] of [
      ['Express', 'express'],
      ['Nest', 'nest'],
    ] as const) {
      await row(`${title}, memory`, { framework, floor: true }, PROXIED);
      await row(`${title}, Redis`, { framework, redisPort }, PROXIED);
      await row(`${title}, memory, hidden classes shared`, { framework, floor: true, shared: true }, PROXIED);
    }
  });
  await row('Nest on Fastify, memory', { framework: 'nest-fastify', floor: true }, PROXIED);
}
