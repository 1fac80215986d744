/** A number with a unit: `'500ms'`, `'10s'`, `'15m'`, `'1h'`, `'30d'`, or spelled out, as in `'1 minute'`. */
export type Duration = `${number}${'ms' | 's' | 'm' | 'h' | 'd'}` | (string & {});

/** A number, or its digits as the environment gives them. */
export type Numeric = number | string;

export type Window = Duration | 'calendar-day' | 'calendar-month';

export type AlgorithmName =
  | 'token-bucket'
  | 'sliding-window'
  | 'sliding-log'
  | 'fixed-window'
  | 'leaky-bucket'
  | 'concurrency'
  | 'adaptive';

export type Mode = 'enforce' | 'shadow' | 'off';
export type FailureMode = 'local' | 'open' | 'closed';

/** An adaptive policy sheds `'low'` first and `'critical'` last. */
export type Priority = 'critical' | 'high' | 'normal' | 'low';

/* eslint-disable @typescript-eslint/no-explicit-any -- policies are framework-neutral; adapters narrow these types */
export type AnyRequest = any;
export type AnyResponse = any;
/* eslint-enable @typescript-eslint/no-explicit-any */

export type NamedSource = 'ip' | 'user' | 'apiKey' | 'tenant' | 'global';
/** A function's `address` is the client's, as it would be counted; undefined for a message that has none. */
export type KeySource<Request = AnyRequest> =
  NamedSource | ((request: Request, address: string | undefined) => unknown);

/** The numbers that a plan or a per-customer override can change. */
export interface Allowance {
  /** Cost units per window. For `'concurrency'`, slots; for `'adaptive'`, the starting number of slots. */
  limit?: Numeric;
  window?: Window;
  /** A token bucket's size. Default: `limit`. */
  capacity?: Numeric;
}

export interface Policy<Request = AnyRequest, Response = AnyResponse> extends Allowance {
  /** Default `'token-bucket'`; `'gcra'` is the same code. */
  algorithm?: AlgorithmName | 'gcra';
  /** Who is counted. In a list the first one present wins, and the address is the last resort. Default `'ip'`. */
  by?: KeySource<Request> | 'client' | readonly (KeySource<Request> | 'client')[];
  plans?: Record<string, Allowance | 'unlimited'>;
  /** The plan of a client with no plan or an unknown one. */
  defaultPlan?: string;
  mode?: Mode;
  /** Share of the budget at which the soft warning fires. Default 0.8. */
  warnAt?: Numeric;
  /** Which outcomes stay charged. Every request is charged first, so parallel attempts can't slip through. */
  count?: 'all' | 'failures' | 'successes';
  /** Replaces the rule that only a finished 2xx with no thrown error is a success. */
  isFailure?: (request: Request, response: Response) => boolean;
  /** Each offence locks the key out for 1, 1, 2, 3, 5, 8... times `base`. */
  lockout?: { base: Duration; max?: Duration; forgiveAfter?: Duration };
  /** Leaky bucket and concurrency: how long a request may queue. */
  maxWait?: Duration;
  /** Concurrency: how long a slot outlives a crashed holder. Default `'30s'`. */
  lease?: Duration;
  /** Default `'local'`: this instance's share of the limit, counted in memory. */
  onStoreFailure?: FailureMode;
  /** NestJS: whether the policy runs before or after the app's guards. */
  stage?: 'before-guards' | 'after-guards';
  /** Adaptive: the fewest slots. */
  floor?: Numeric;
  /** Adaptive: the most slots. */
  ceiling?: Numeric;
  /** Adaptive: requests slower than this mean overload. Default: learnt from unloaded traffic. */
  targetLatency?: Duration;
  /** Adaptive: an event loop later than this means overload. */
  maxEventLoopDelay?: Duration;
  /** Adaptive: the app's own signal, where more than 1 means overload. */
  load?: () => number;
  /** Adaptive: share the limit's value with the fleet through the store. */
  shared?: boolean;
}

export type Policies<Name extends string = string, Request = AnyRequest, Response = AnyResponse> = Record<
  Name,
  Policy<Request, Response>
>;
