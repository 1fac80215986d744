import type { Identity, Key } from '../identity/types';
import type { AlgorithmName, Allowance, Duration, Mode, Numeric, Policies, Priority } from '../policy/types';
import type { Store } from '../stores/types';
import type { Logger } from '../support/log';

export type Reason =
  | 'rate'
  | 'quota'
  | 'concurrency'
  | 'lockout'
  | 'blocked'
  | 'too-costly'
  | 'overloaded'
  | 'store-unavailable';

/** One policy's part in a decision. */
export interface LimitResult {
  readonly policy: string;
  readonly plan: string | undefined;
  readonly algorithm: AlgorithmName;
  readonly key: Identity;
  readonly cost: number;
  /** Whether this policy had room. It was charged only if the whole decision was allowed. */
  readonly allowed: boolean;
  readonly reason: Reason | undefined;
  /** `Infinity`, like `capacity` and `remaining`, for an unlimited plan or a policy that is off. */
  readonly limit: number;
  /** 0 where there is no window; 30 days for a calendar month. */
  readonly windowMs: number;
  readonly capacity: number;
  readonly remaining: number;
  readonly retryAfterMs: number;
  readonly resetMs: number;
  /** A shadow policy reports what it would have done and changes nothing in the decision. */
  readonly shadow: boolean;
  /** True while at least `warnAt` of the budget is spent. */
  readonly nearLimit: boolean;
  /** True when the store did not give this answer. */
  readonly degraded: boolean;
}

/** A value, never a thrown error. Its methods never reject because of the store. */
export interface Decision {
  readonly allowed: boolean;
  readonly reason: Reason | undefined;
  /** What can be spent now under the tightest enforced limit. */
  readonly remaining: number;
  /** 0 when allowed; `Infinity` when too costly. */
  readonly retryAfterMs: number;
  /** Until the tightest limit is whole again. */
  readonly resetMs: number;
  /** How long to wait before starting the work, for a leaky bucket. */
  readonly delayMs: number;
  /** True when the store did not make this decision. */
  readonly degraded: boolean;
  /** One entry per policy, in the order asked. */
  readonly limits: readonly LimitResult[];
  /** Gives back the charge, slots included, or only one policy's. Applies once. */
  refund(policy?: string): Promise<void>;
  /** Replaces the charge with the true cost, up or down, for all rate policies or by name. Applies once. */
  settle(cost: number | Readonly<Record<string, number>>): Promise<void>;
  /** Frees the concurrency and adaptive slots. Applies once. */
  release(): Promise<void>;
  /** Stops renewing the slots, so they last until `release()` or the end of their lease. */
  abandon(): void;
}

export interface LimitOptions {
  /** A whole number, 0 or more. Default 1. */
  cost?: number;
  plan?: string;
  /** This customer's own numbers, laid over the plan's. */
  overrides?: Allowance | 'unlimited';
}

export interface LimitRequest<Name extends string = string> extends LimitOptions {
  policy: Name;
  key: Key;
}

export interface DecisionOptions {
  /** For adaptive policies. Default `'normal'`. */
  priority?: Priority;
  /** Leaves a concurrency queue; the decision is then a refusal. */
  signal?: AbortSignal;
  /** A route pattern for events and metrics. Never a raw URL. */
  route?: string;
}

export interface LimitEvent extends LimitResult {
  readonly route: string | undefined;
  readonly decision: Decision;
}

export interface LimiterEvents {
  /** Once per decision, about its tightest limit. */
  allowed: LimitEvent;
  /** Once per decision, about the limit with the longest wait. */
  refused: LimitEvent;
  /** Once per shadow policy that would have refused. */
  'would-refuse': LimitEvent;
  /** Once each time that a key's spending crosses `warnAt`. */
  'near-limit': LimitEvent;
  /** Once per offence. */
  lockout: LimitEvent;
  'store-down': { readonly error: Error };
  'store-up': { readonly downMs: number };
  /** Once per round trip to a shared store. */
  'store-call': { readonly latencyMs: number };
}

export interface LimiterOptions<Name extends string = string> {
  policies: Policies<Name>;
  /** Default: `memoryStore()`. */
  store?: Store;
  /** `'shadow'` puts every enforced policy in shadow; `'off'` turns all off. */
  mode?: Mode;
  /** The fleet's size, for limiting at a share while the store is down. Default: learnt through the store. */
  instances?: Numeric;
  /** IPv6 addresses that share this many leading bits are one client. Default 56. */
  ipv6Prefix?: Numeric;
  /** Default: the console. */
  logger?: Logger;
}

export interface Limiter<Name extends string = string> {
  consume(policy: Name, key: Key, options?: LimitOptions & DecisionOptions): Promise<Decision>;
  /** One decision over several limits: all are charged or none is. */
  consumeAll(requests: readonly LimitRequest<Name>[], options?: DecisionOptions): Promise<Decision>;
  /** Says whether `cost` would pass and what remains now. Spends nothing. */
  peek(policy: Name, key: Key, options?: LimitOptions): Promise<Decision>;
  /** Forgets what the key spent in every plan, and its lockout. A block stays. */
  reset(policy: Name, key: Key): Promise<void>;
  /** Refuses the key for `duration`, or `'forever'`. Never shortens a block that stands. */
  block(policy: Name, key: Key, duration: Duration): Promise<void>;
  /** Lifts a block and a lockout. */
  unblock(policy: Name, key: Key): Promise<void>;
  /** Swaps the policies in whole and keeps what was spent. On a bad config it throws and keeps the old one. */
  update(policies: Policies): void;
  /** Switches a policy's mode for the whole fleet; `undefined` goes back to the configured one. */
  setMode(policy: Name, mode: Mode | undefined): Promise<void>;
  /** Returns a function that removes the listener. A listener that throws harms no request. */
  on<Event extends keyof LimiterEvents>(
    event: Event,
    listener: (event: LimiterEvents[Event]) => unknown,
  ): () => void;
  /** Settles after the first contact with the store. Rejects only if it is misconfigured, not if it is down. */
  ready(): Promise<void>;
  close(): Promise<void>;
}
