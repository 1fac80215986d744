import { createLimiter, engineOf } from '../limiter/limiter';
import type { Decision, DecisionOptions, Limiter, LimiterOptions, LimitRequest } from '../limiter/types';
import type { CompiledPolicy } from '../policy/compiled';
import type { Numeric } from '../policy/types';
import { memoryStore } from '../stores/memory/memory-store';
import { WeirgateError } from '../support/errors';

/** A clock that moves only when told to. Pass `clock.now` as a store's `clock`. */
export interface TestClock {
  readonly now: () => number;
  advance(ms: number): void;
  set(ms: number): void;
}

/** Starts at midnight UTC on 1 January 2030 unless told otherwise, which is the start of any usual window. */
export function createTestClock(startMs = Date.UTC(2030, 0, 1)): TestClock {
  let nowMs = startMs;
  return {
    now: () => nowMs,
    advance: (ms) => void (nowMs += ms),
    set: (ms) => void (nowMs = ms),
  };
}

export interface VirtualLimiter<Name extends string = string> {
  readonly clock: TestClock;
  readonly limiter: Limiter<Name>;
  /** `consumeAll` without the promise. */
  decide(requests: readonly LimitRequest<Name>[], options?: DecisionOptions): Decision;
  policies(): CompiledPolicy[];
}

/** The real engine on a memory store and a test clock, for tests and simulations. */
export function createVirtualLimiter<Name extends string>({
  maxKeys,
  ...options
}: Omit<LimiterOptions<Name>, 'store'> & { maxKeys?: Numeric }): VirtualLimiter<Name> {
  const clock = createTestClock();
  const limiter = createLimiter({ ...options, store: memoryStore({ clock: clock.now, maxKeys }) });
  const engine = engineOf(limiter);
  return {
    clock,
    limiter,
    decide(requests, decisionOptions) {
      const decision = engine.decide(requests, decisionOptions);
      if (!(decision instanceof Promise)) return decision;
      throw new WeirgateError(
        'WEIRGATE_BAD_ARGUMENT',
        'A concurrency queue waits in real time. Remove its "maxWait".',
      );
    },
    policies: () => engine.policies(),
  };
}
