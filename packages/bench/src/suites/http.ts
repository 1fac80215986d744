import { addedCpu, PROXIED } from '../harness/http-load';
import { comparison, median, short } from '../harness/report';
import { startRedis, withServer } from '../harness/servers';
import { entriesFor, EXPRESS_RATE_LIMIT, THROTTLER } from './peers';

/** More than elsewhere, since each figure is a small difference between two servers. */
const ROUNDS = 11;

export async function run(): Promise<void> {
  const row = comparison('CPU added to a request, in µs; 10,000 clients behind a proxy', [
    EXPRESS_RATE_LIMIT,
    THROTTLER,
  ]);
  await withServer(startRedis, async ({ port }) => {
    for (const [title, framework, peer] of [
      ['Express', 'express', EXPRESS_RATE_LIMIT],
      ['Nest', 'nest', THROTTLER],
    ]) {
      for (const redisPort of [undefined, port]) {
        const added = await addedCpu(entriesFor([peer], { framework, redisPort }), PROXIED, ROUNDS);
        row(
          `${title}, ${redisPort ? 'Redis' : 'memory'} (${short(median(added.bare))} µs with no limiter)`,
          added,
          'less',
        );
      }
    }
  });
}
