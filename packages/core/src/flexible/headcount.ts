import type { Membership } from '../stores/types';
import type { BackEnd } from './back-end';
import type { FlexibleLimiter } from './counters';

const PERIOD_MS = 1000;
const LIFETIME = { customDuration: 5 };

/**
 * Each instance adds one to a counter for each second. The last second's is complete; a new fleet has none yet.
 * Counters cannot say who runs which policy, so every instance on the prefix counts for all of them.
 */
export function headcount(counters: FlexibleLimiter, call: BackEnd['call']): Membership {
  let countedPeriod = 0;
  let instances = 1;
  async function beat(): Promise<void> {
    const period = Math.floor(Date.now() / PERIOD_MS);
    const mine = period === countedPeriod ? 0 : 1;
    countedPeriod = period;
    const current = await counters.penalty(`fleet:${period}`, mine, LIFETIME);
    const last = await counters.get(`fleet:${period - 1}`);
    instances = Math.max(1, current.consumedPoints, last?.consumedPoints ?? 0);
  }
  return {
    count: (policies) =>
      new Promise((resolve, reject) =>
        call(beat, (error) =>
          error ? reject(error) : resolve(new Map(policies.map((policy) => [policy, instances]))),
        ),
      ),
    leave: () => undefined,
  };
}
