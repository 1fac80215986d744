// Calls a limiter directly, as fast as it goes.
import { randomUUID } from 'node:crypto';
import type { Steps } from '../harness/contest';
import { quantile } from '../harness/report';
import { openLimiter, type LimiterSettings } from './limiters';

const ROUND_MS = Number(process.env.BENCH_ROUND_MS ?? 700);
/** A prime, so that keys come up in an order that is not the order they were made in. */
const STRIDE = 7919;

export interface DecisionSettings extends LimiterSettings {
  keys: number;
  keyShape?: 'short' | 'uuid';
  inFlight: number;
  /** What every measured decision must be. */
  expect: 'allowed' | 'refused';
  /** Times each call, which costs a little. */
  latency?: boolean;
}

/** Through a buffer, so that each is one flat string, as a parser would make it. */
export const keyNumber = (index: number, shape?: string): string =>
  Buffer.from(shape === 'uuid' ? randomUUID() : `user-${index}`).toString();

export async function setUp(settings: DecisionSettings): Promise<Steps> {
  const { decide, allows, release } = await openLimiter(settings);
  const keys = Array.from({ length: settings.keys }, (_, index) => keyNumber(index, settings.keyShape));
  const callsPerClockCheck = settings.redisPort === undefined ? 1000 : 10;
  let position = 0;

  async function run(keepGoing: (calls: number) => boolean, latencies?: number[]) {
    let calls = 0;
    let allowed = 0;
    const caller = async () => {
      while (keepGoing(calls)) {
        for (let left = callsPerClockCheck; left > 0; left--) {
          position = (position + STRIDE) % keys.length;
          const startedAtMs = latencies ? performance.now() : 0;
          calls++;
          try {
            const result = (await decide(keys[position])) as never;
            if (allows(result)) allowed++;
            if (release && settings.expect === 'allowed') await release(result);
          } catch (refusal) {
            if (refusal instanceof Error) throw refusal;
          }
          latencies?.push(performance.now() - startedAtMs);
        }
      }
    };
    await Promise.all(Array.from({ length: settings.inFlight }, caller));
    return { calls, allowed };
  }

  await run((calls) => calls < keys.length * (settings.expect === 'refused' ? settings.limit + 2 : 1));
  return {
    async round() {
      const latencies = settings.latency ? [] : undefined;
      const startedAtMs = performance.now();
      const { calls, allowed } = await run(() => performance.now() - startedAtMs < ROUND_MS, latencies);
      const elapsedMs = performance.now() - startedAtMs;
      if (allowed !== (settings.expect === 'allowed' ? calls : 0))
        throw new Error(`${allowed} of ${calls} calls were allowed.`);
      return {
        thousandsPerSecond: calls / elapsedMs,
        nanoseconds: (elapsedMs * 1e6) / calls,
        p50Micros: latencies ? quantile(latencies, 0.5) * 1000 : 0,
        p99Micros: latencies ? quantile(latencies, 0.99) * 1000 : 0,
      };
    },
  };
}
