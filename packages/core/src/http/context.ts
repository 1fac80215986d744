import type { Engine } from '../limiter/engine-types';
import type { Limiter } from '../limiter/types';
import type { CompiledPolicy } from '../policy/compiled';
import type { Priority } from '../policy/types';
import type { CompiledAccessList } from './address/access-list';
import type { ClientFinder } from './address/client';
import type { HeaderStyle } from './reply/headers';
import type { Visit } from './request/visit';
import type { ExemptionMatcher } from './routing/exemptions';
import type { RouteTable } from './routing/routes';
import type { GateSettings, Price } from './schema';
import type { ExemptPredicate, Framework, Placement } from './types';

/** What a gate compiles once and its stages share. */
export interface GateContext<Request, Response> {
  readonly settings: GateSettings;
  readonly framework: Framework<Request, Response>;
  readonly limiter: Limiter;
  readonly engine: Engine;
  readonly clients: ClientFinder<Request>;
  readonly style: HeaderStyle;
  readonly isExemptPath: ExemptionMatcher;
  readonly exemptPredicates: readonly ExemptPredicate<Request>[];
  readonly allow: CompiledAccessList | undefined;
  readonly deny: CompiledAccessList | undefined;
  readonly routes: RouteTable | undefined;
  /** The visits of resolver calls and messages, by the object that stands for the call. */
  readonly calls: WeakMap<object, Visit>;
  /** Notes whether a policy found its identity, to warn of one that never does. */
  watchIdentity(policy: CompiledPolicy, found: boolean): void;
}

/** A stage as it was validated at start-up. */
export interface StagePlan<Request, Response> {
  readonly gate: GateContext<Request, Response>;
  readonly policies: readonly string[];
  readonly cost: Price | undefined;
  readonly table: RouteTable | undefined;
  readonly priority: Priority | undefined;
  readonly route: string | undefined;
  readonly perCall: boolean;
  readonly provisional: Placement['provisional'];
  readonly confirms: Placement['confirms'];
}
