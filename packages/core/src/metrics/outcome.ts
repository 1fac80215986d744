import type { Identity } from '../identity/types';
import type { LimitEvent, Limiter, LimitResult } from '../limiter/types';

/** `'refused-by-other'`: this policy had room, but another in the same decision had none. */
export type Outcome = 'allowed' | 'refused' | 'would-refuse' | 'refused-by-other';

/** What a request has been told before, by the key object of its top-up, which the decision reports back as it is. */
const toppedUp = new WeakMap<Identity, LimitResult>();

/** The key under which a request pays more to a budget, so that it is not counted as another request. */
export function topUpKey(earlier: LimitResult): Identity {
  const key = { ...earlier.key };
  toppedUp.set(key, earlier);
  return key;
}

/**
 * Reports each policy's part in each decision, so one policy's outcomes add up to the requests that it saw. A top-up
 * is reported only if it is the first to find no room: a refusal is never hidden.
 * Returns a function that stops reporting.
 */
export function onOutcome(
  limiter: Limiter,
  report: (outcome: Outcome, limit: LimitResult, event: LimitEvent) => void,
): () => void {
  const listener = (event: LimitEvent): void => {
    const { allowed, limits } = event.decision;
    for (const limit of limits) {
      const earlier = toppedUp.get(limit.key);
      if (earlier && (limit.allowed || !earlier.allowed)) continue;
      if (limit.allowed) report(allowed ? 'allowed' : 'refused-by-other', limit, event);
      else report(limit.shadow ? 'would-refuse' : 'refused', limit, event);
    }
  };
  const stops = [limiter.on('allowed', listener), limiter.on('refused', listener)];
  return () => stops.forEach((stop) => stop());
}
