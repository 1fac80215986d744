import type { LimitEvent, Limiter, LimitResult } from '../limiter/types';

/** `'refused-by-other'`: this policy had room, but another in the same decision had none. */
export type Outcome = 'allowed' | 'refused' | 'would-refuse' | 'refused-by-other';

/**
 * Reports each policy's part in each decision, so one policy's outcomes add up to the requests that it saw.
 * Returns a function that stops reporting.
 */
export function onOutcome(
  limiter: Limiter,
  report: (outcome: Outcome, limit: LimitResult, event: LimitEvent) => void,
): () => void {
  const listener = (event: LimitEvent): void => {
    const { allowed, limits } = event.decision;
    for (const limit of limits) {
      if (limit.allowed) report(allowed ? 'allowed' : 'refused-by-other', limit, event);
      else report(limit.shadow ? 'would-refuse' : 'refused', limit, event);
    }
  };
  const stops = [limiter.on('allowed', listener), limiter.on('refused', listener)];
  return () => stops.forEach((stop) => stop());
}
