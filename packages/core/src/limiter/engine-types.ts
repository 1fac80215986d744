import type { Identity, Key } from '../identity/types';
import type { CompiledPolicy } from '../policy/compiled';
import type { Mode, Policy } from '../policy/types';
import type { Notes, Store } from '../stores/types';
import type { Log } from '../support/log';
import type { Decision, DecisionOptions, LimitRequest } from './types';

export interface EngineStatus {
  /** False while any part of a shared store is down. */
  readonly storeUp: boolean;
  /** The fleet's size, if known. */
  readonly instances: number | undefined;
  /** Concurrency and adaptive policies: slots held by this instance, and an adaptive policy's current limit. */
  readonly slots: readonly { policy: string; inFlight: number; adaptiveLimit: number | undefined }[];
  /** Modes switched for the fleet with `setMode`. */
  readonly switchedModes: ReadonlyMap<string, Mode>;
}

/** What lies behind a `Limiter`, for the rest of core. Reach it with `engineOf(limiter)`. */
export interface Engine {
  /** Like `consumeAll`, but throws rather than rejects, and makes no promise when the answer is at hand. */
  decide(requests: readonly LimitRequest[], options?: DecisionOptions): Decision | Promise<Decision>;
  /** The policy in force. Throws for an unknown name. One map look-up. */
  policy(name: string): CompiledPolicy;
  policies(): CompiledPolicy[];
  /** Adds an inline policy that `update` leaves alone. `place` names it in errors. A duplicate name throws. */
  define(name: string, policy: Policy, place: string): CompiledPolicy;
  /** True for a policy that `define` added. */
  isInline(name: string): boolean;
  /** Checks a name that `place` refers to, and makes `update` refuse a config that drops it. */
  require(name: string, place: string): CompiledPolicy;
  /** Runs `check` on every policy now, and on each later one before it takes effect. It throws to refuse one. */
  constrain(check: (policy: CompiledPolicy) => void): void;
  /** The identity that `key` is counted under by this policy. */
  identityOf(policy: CompiledPolicy, key: Key): Identity;
  /** Groups `{ ip }` keys. A gate that is given its own `ipv6Prefix` sets it, so that `reset` finds the same key. */
  ipv6Prefix: number;
  /** True when the store is shared between processes. */
  readonly shared: boolean;
  /** Names this instance among the fleet. */
  readonly instanceId: string;
  readonly store: Store;
  readonly notes: Notes;
  readonly log: Log;
  status(): EngineStatus;
  /** Runs `cleanUp` when the limiter closes. */
  onClose(cleanUp: () => unknown): void;
}
