import type { Rule } from '../algorithms/model';
import type { ParsedPolicy } from './schema';
import type { AlgorithmName, Allowance, FailureMode, KeySource, Mode, Policy } from './types';

/** One plan of one policy, or one customer's override of it, ready to run. Immutable but for the stores' handles. */
export interface Budget {
  readonly policy: CompiledPolicy;
  /** Undefined for a policy without plans. */
  readonly plan: string | undefined;
  /** The customer's own numbers, if any were laid over the plan's. */
  readonly overrides: Allowance | 'unlimited' | undefined;
  /** Names the stored state within the policy: each plan has its own, and a new algorithm starts afresh. */
  readonly variant: string;
  readonly rule: Rule;
  /** The window as reported to clients: 0 where there is none, 30 days for a calendar month. */
  readonly windowMs: number;
  /** True for calendar windows. */
  readonly quota: boolean;
  /** The soft warning shows while `remaining` is at or below this. */
  readonly warnAtRemaining: number;
  /** True for an unlimited plan, where only blocks apply, and for a policy that is off. */
  readonly unlimited: boolean;
  /** Whatever the limiter's memory store, and its shared store, have worked out once for this budget. */
  localHandle: unknown;
  sharedHandle: unknown;
}

export interface AdaptiveSettings {
  readonly floor: number;
  readonly ceiling: number;
  readonly targetLatencyMs: number | undefined;
  readonly maxEventLoopDelayMs: number | undefined;
  readonly load: (() => number) | undefined;
  readonly shared: boolean;
}

/** A validated policy. A config update or a mode switch makes a new one, so it is safe as a cache key. */
export interface CompiledPolicy {
  readonly name: string;
  /** The policy as the user wrote it. */
  readonly source: Policy;
  /** The same, with numbers and durations read. */
  readonly parsed: ParsedPolicy;
  readonly algorithm: AlgorithmName;
  /** With `'client'` expanded. Undefined when the user gave none. */
  readonly by: readonly KeySource[] | undefined;
  /** True when `by` holds a function, whose results are hashed. */
  readonly hashesKeys: boolean;
  /** The mode in force: a fleet-wide switch, else the limiter's, else the policy's own. */
  readonly mode: Mode;
  readonly warnAt: number;
  readonly count: 'all' | 'failures' | 'successes';
  readonly isFailure: Policy['isFailure'];
  readonly onStoreFailure: FailureMode;
  readonly stage: Policy['stage'];
  /** True for concurrency and adaptive policies, whose charge is a slot to release. */
  readonly holdsSlots: boolean;
  /** Concurrency: how long a request may queue for a slot. */
  readonly queueMs: number;
  readonly adaptive: AdaptiveSettings | undefined;
  /** Empty for a policy without plans. */
  readonly plans: ReadonlyMap<string, Budget | 'unlimited'>;
  readonly defaultPlan: string | undefined;
  /** For a client with no plan or an unknown one. */
  readonly defaultBudget: Budget | 'unlimited';
  /** The budget that a call runs on, an unlimited one included. Throws for invalid overrides. */
  budgetFor(plan: string | undefined, overrides?: Allowance | 'unlimited'): Budget;
}
