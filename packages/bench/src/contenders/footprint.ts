// Fills a limiter's memory store with keys that each come once.
import { PerformanceObserver } from 'node:perf_hooks';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Steps } from '../harness/contest';
import { keyNumber } from './decisions';
import { openLimiter, type LimiterSettings } from './limiters';

const CALLS_PER_TURN = 100;

function bytesInUse(): number {
  // The second collection frees the buffers that the first one found dead.
  gc!();
  gc!();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

export async function setUp(settings: LimiterSettings & { keys: number }): Promise<Steps> {
  const { decide, allows } = await openLimiter(settings);
  let made = 0;
  return {
    /** Counts all that stays behind, the keys' own strings included, and then measures those alone. */
    async fill() {
      const empty = bytesInUse();
      for (let index = 0; index < settings.keys; index++) await decide(keyNumber(index));
      const filled = bytesInUse();
      const strings = new Array<string>(settings.keys).fill('');
      const withoutStrings = bytesInUse();
      for (let index = 0; index < strings.length; index++) strings[index] = keyNumber(index);
      const stringBytes = (bytesInUse() - withoutStrings) / strings.length;
      await decide(strings[0]);
      return { bytesPerKey: (filled - empty) / settings.keys, stringBytes };
    },
    /** A pause is the longest that 100 calls and one turn of the event loop took, collections included. */
    async flood() {
      let longestCollectionMs = 0;
      const collections = new PerformanceObserver((list) => {
        for (const { duration } of list.getEntries())
          longestCollectionMs = Math.max(longestCollectionMs, duration);
      });
      await nextTurn();
      collections.observe({ type: 'gc' });
      let longestPauseMs = 0;
      for (const end = made + settings.keys; made < end;) {
        const startedAtMs = performance.now();
        for (let call = 0; call < CALLS_PER_TURN; call++) allows((await decide(keyNumber(made++))) as never);
        await nextTurn();
        longestPauseMs = Math.max(longestPauseMs, performance.now() - startedAtMs);
      }
      collections.disconnect();
      return { longestPauseMs, longestCollectionMs, megabytes: bytesInUse() / 1e6 };
    },
  };
}
