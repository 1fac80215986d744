import type { Policy } from '@weirgate/core';

/** Numbers that every variant is built from; each takes those that it has a use for. */
export type Numbers = Pick<Policy, 'limit' | 'window' | 'capacity' | 'maxWait' | 'lockout'>;

export interface Variant {
  readonly label: string;
  readonly description: string;
  policy(numbers: Numbers): Policy;
}

const windowed =
  (algorithm: Policy['algorithm']) =>
  ({ limit, window }: Numbers): Policy => ({ algorithm, limit, window });

const tokenBucket = (numbers: Numbers): Policy => ({
  ...windowed('token-bucket')(numbers),
  capacity: numbers.capacity,
});

/** The six ways to enforce the same numbers that are compared side by side. */
export const VARIANTS = {
  'token-bucket': {
    label: 'Token bucket',
    description: 'Lets a burst of its capacity through, then refills at a steady rate.',
    policy: tokenBucket,
  },
  'leaky-bucket': {
    label: 'Leaky bucket',
    description: 'Queues requests and lets them out at an even pace.',
    policy: (numbers): Policy => ({ ...windowed('leaky-bucket')(numbers), maxWait: numbers.maxWait }),
  },
  'fixed-window': {
    label: 'Fixed window',
    description: 'Counts from zero in each window, so twice the limit can pass at a boundary.',
    policy: windowed('fixed-window'),
  },
  'sliding-window': {
    label: 'Sliding counter',
    description: 'Estimates the last window from two counters. Close on even traffic, loose on bursts.',
    policy: windowed('sliding-window'),
  },
  'sliding-log': {
    label: 'Sliding log',
    description: 'Remembers each request, so no window ever holds more than the limit.',
    policy: windowed('sliding-log'),
  },
  lockout: {
    label: 'Escalating lockout',
    description: 'A token bucket that locks offenders out for 1, 1, 2, 3, 5… times the first lockout.',
    policy: (numbers): Policy => ({
      ...tokenBucket(numbers),
      lockout: numbers.lockout ?? { base: numbers.window! },
    }),
  },
} as const satisfies Record<string, Variant>;

export type VariantName = keyof typeof VARIANTS;
export const VARIANT_NAMES = Object.keys(VARIANTS) as VariantName[];
