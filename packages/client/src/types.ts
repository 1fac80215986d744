import type { Duration, Logger, Numeric, Store } from '@weirgate/core';

export interface RetryOptions {
  /** The most times that one call is sent again. Default 3. */
  retries?: Numeric;
  /** The longest first back-off. It doubles with each retry. Default `'500ms'`. */
  base?: Duration;
  /** The longest back-off. Default `'30s'`. */
  max?: Duration;
  /** Retries earned by each new call. Default 0.2. */
  budget?: Numeric;
  /** The most retries that can be saved up, and the number to start with. Default: `concurrency`, at least 10. */
  reserve?: Numeric;
}

export interface BreakerOptions {
  /** How many 429s in a row open the circuit. Default 10. */
  threshold?: Numeric;
  /** A 429 older than this no longer counts. Default `'1m'`. */
  within?: Duration;
  /** The time until a probe, and between probes. Default `'5s'`. */
  openFor?: Duration;
  /** One circuit for all who share the store. Default: one per instance. */
  shared?: boolean;
}

/** What the provider replied. */
export interface Answer {
  status: number;
  headers?: { get(name: string): unknown } | Record<string, unknown>;
}

/** How a paced function ended. */
export type Outcome = PromiseSettledResult<unknown>;

export interface PacerOptions {
  /** The provider. All who share a store and a name share its budget and its cooldown. */
  name: string;
  /** The provider's limit, in cost units per `window`. Default: whatever its headers say. */
  limit?: Numeric;
  window?: Duration;
  /** Lets this much go at once, as from a token bucket. Default: calls are evenly spaced. */
  capacity?: Numeric;
  /** Default: this process's memory. */
  store?: Store;
  /** The most calls in flight from this instance, over all credentials. Default 64. */
  concurrency?: Numeric;
  /** The most calls waiting in this instance. Default 100,000. */
  maxQueue?: Numeric;
  /** When the provider asks for a longer wait than this, calls fail at once. Default `'2m'`. */
  maxWait?: Duration;
  /** `false` ignores what headers say of the remaining quota. `Retry-After` always holds. */
  followHeaders?: boolean;
  retry?: RetryOptions | false;
  breaker?: BreakerOptions | false;
  /** Finds the provider's reply in a function's result or error. Default: the shapes that most SDKs use. */
  answerOf?: (outcome: Outcome) => Answer | undefined;
  /** The fleet's size, for pacing at a share while the store is down. Default: learnt through the store. */
  instances?: Numeric;
  logger?: Logger;
}

export interface CallOptions {
  /** A whole number, 0 or more. Default 1. */
  cost?: number;
  /** Each credential has its own budget, queue and cooldown. Only a digest of it is kept. */
  credential?: string | null;
  /** Takes the call out of the queue. */
  signal?: AbortSignal | null;
  /** True if the call may run twice, which allows a retry after a 503. */
  idempotent?: boolean;
}

export interface PacerStats {
  /** Calls that wait for their turn or for a retry. */
  readonly queued: number;
  readonly inFlight: number;
}

export interface Pacer {
  /** Runs `work` in its turn, and again if the provider refuses it. Ends as the last attempt did. */
  run: <Result>(work: () => Result | PromiseLike<Result>, options?: CallOptions) => Promise<Result>;
  /** Paces every call of `work`. `options` may be worked out from the arguments. */
  wrap: <Args extends unknown[], Result>(
    work: (...args: Args) => Result | PromiseLike<Result>,
    options?: CallOptions | ((...args: Args) => CallOptions),
  ) => (...args: Args) => Promise<Result>;
  stats: () => PacerStats;
  /** Fails the calls that wait, lets those in flight end, and lets go of the store. */
  close: () => Promise<void>;
}
