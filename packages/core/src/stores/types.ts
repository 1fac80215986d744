import type { Step } from '../algorithms/model';
import type { Identity } from '../identity/types';
import type { Budget, CompiledPolicy } from '../policy/compiled';
import type { Claim } from './claim';

/** Small named tables of text that the fleet shares, off the request path. Calls reject while the store is down. */
export interface Notes {
  /** Sets one field for `ttlMs`. A `ttlMs` of 0 removes it. */
  put(table: string, field: string, value: string, ttlMs: number): Promise<void>;
  /** Every field that has not expired. */
  read(table: string): Promise<Map<string, string>>;
}

/** Keeps state in this process and answers at once. */
export interface LocalStore {
  readonly shared: false;
  readonly notes: Notes;
  /** Applies one of the operations in `algorithms/operations` and fills in the claims' answers. */
  apply(operation: number, claims: readonly Claim[]): void;
  /**
   * The short way to consume one enforced, plain limit, at a cost from 1 to its capacity. The step that it lends, until
   * the next call, was charged unless its epoch is 0. Undefined, with nothing done, where it takes `apply` to answer.
   */
  consumeUsual(budget: Budget, key: Identity, cost: number): Step | undefined;
}

export interface StoreWatcher {
  /** The store, or one more part of it, stopped answering. */
  down(error: Error): void;
  /** Every part answers again. */
  up(): void;
  answered(latencyMs: number): void;
}

/** `sentAtMs` is a time by `nowMs` that is no later than the store's answer. */
export type Done = (error: Error | undefined, sentAtMs: number) => void;

export interface Membership {
  /** Says that this instance is alive and runs these policies. Returns how many instances run each. */
  count(policies: readonly string[]): Promise<ReadonlyMap<string, number>>;
  leave(): void;
}

/** Keeps state for a fleet, and can fail. */
export interface SharedStore {
  readonly shared: true;
  readonly notes: Notes;
  /** Names this connection among the fleet. */
  readonly instanceId: string;
  /** Milliseconds that run at the store's pace and never step back; only differences mean anything. */
  nowMs(): number;
  /** Why this store cannot run the policy, if it cannot. */
  objection(policy: CompiledPolicy): string | undefined;
  /** Claims of one group can be applied atomically. Undefined when all claims can. */
  readonly groupOf: ((claim: Claim) => unknown) | undefined;
  /** Like `apply`, for claims of one group. Calls `done` once, within the deadline, with an error if it failed. */
  send(operation: number, claims: readonly Claim[], done: Done): void;
  /** Makes one limiter an instance of the fleet. */
  enlist(): Membership;
  /** Returns a function that stops watching. The connection closes with its last watcher. */
  watch(watcher: StoreWatcher): () => Promise<void>;
}

export type Store = LocalStore | SharedStore;
