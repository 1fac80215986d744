export type { Identity, Key } from './identity/types';
export { createLimiter } from './limiter/limiter';
export type {
  Decision,
  DecisionOptions,
  Limiter,
  LimiterEvents,
  LimiterOptions,
  LimitEvent,
  LimitOptions,
  LimitRequest,
  LimitResult,
  Reason,
} from './limiter/types';
export type {
  AlgorithmName,
  Allowance,
  Duration,
  FailureMode,
  Mode,
  Numeric,
  Policies,
  Policy,
  Priority,
} from './policy/types';
export { ConfigError } from './policy/validate';
export { memoryStore, type MemoryStoreOptions } from './stores/memory/memory-store';
export type { Store } from './stores/types';
export { WeirgateError } from './support/errors';
export type { Logger } from './support/log';
