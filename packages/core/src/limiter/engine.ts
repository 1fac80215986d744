import * as v from 'valibot';
import { FOREVER_MS } from '../algorithms/model';
import { BLOCK, CONSUME, isPlain, RESET } from '../algorithms/operations';
import { DEFAULT_IPV6_PREFIX } from '../identity/address';
import { toIdentity } from '../identity/identity';
import type { Identity, Key } from '../identity/types';
import type { Budget, CompiledPolicy } from '../policy/compiled';
import { duration, MAX_DURATION_MS } from '../policy/duration';
import { modeSchema } from '../policy/schema';
import type { Duration, Mode, Policy } from '../policy/types';
import { ConfigError, options, validate } from '../policy/validate';
import { Claim } from '../stores/claim';
import { memoryStore } from '../stores/memory/memory-store';
import type { Notes, Store } from '../stores/types';
import { createLog, type Log } from '../support/log';
import { addClaim, badArgument, checkOptions, checkRequests, costIn } from './arguments';
import { Decider } from './decider';
import { decisionOnStep } from './decision';
import type { Engine, EngineStatus } from './engine-types';
import { Events } from './events';
import { limiterEntries } from './options';
import { Registry } from './registry';
import type { Runner } from './runner';
import { Fleet, MODES_TABLE } from './shared/fleet';
import { SharedRunner } from './shared/shared-runner';
import { Shedding } from './slots/shedding';
import type { Decision, DecisionOptions, LimiterOptions, LimitOptions, LimitRequest } from './types';

const optionsSchema = options({ policies: v.unknown(), ...limiterEntries });
const blockSchema = duration(1, ['forever']);

const isUsual = ({ rule, unlimited }: Budget, cost: number) =>
  isPlain(rule) && !rule.shadow && !unlimited && cost > 0 && cost <= rule.capacity;

export class LimiterEngine implements Engine {
  readonly log: Log;
  readonly events: Events;
  readonly registry: Registry;
  readonly store: Store;
  readonly notes: Notes;
  readonly shared: boolean;
  readonly instanceId: string;
  ipv6Prefix: number;
  private readonly runner: Runner;
  private readonly decider: Decider;
  private readonly fleet: Fleet | undefined;
  private readonly cleanUps: (() => unknown)[] = [];
  private closing: Promise<void> | undefined;

  constructor(given: LimiterOptions) {
    const { store = memoryStore(), mode, instances, ipv6Prefix, logger } = validate(optionsSchema, given);
    this.log = createLog(logger);
    this.events = new Events(this.log);
    this.registry = new Registry(mode ?? 'enforce');
    this.registry.update(given.policies);
    this.store = store;
    this.notes = store.notes;
    this.shared = store.shared;
    this.instanceId = store.shared ? store.instanceId : 'local';
    this.ipv6Prefix = ipv6Prefix ?? DEFAULT_IPV6_PREFIX;
    if (store.shared) {
      this.registry.constrain((policy) => {
        const objection = policy.adaptive ? undefined : store.objection(policy);
        if (objection !== undefined) throw new ConfigError(['policies', policy.name], objection);
      });
      const runner = (this.runner = new SharedRunner(store, this.log));
      this.fleet = new Fleet(
        store,
        { runner, registry: this.registry, events: this.events, log: this.log },
        instances,
      );
    } else {
      this.runner = { run: (operation, claims) => void store.apply(operation, claims) };
    }
    const shedding = new Shedding(this.registry, this.notes, this.instanceId, this.log);
    this.decider = new Decider(this.runner, shedding, this.events, this.registry);
    if (given.store === undefined) warnOfMemoryInProduction(this.log);
  }

  /** `operation` is a consume or a peek. */
  decideOne(
    operation: number,
    name: string,
    key: Key,
    terms: LimitOptions | undefined,
    options: DecisionOptions | undefined,
  ): Decision | Promise<Decision> {
    const joining = this.fleet?.joining;
    if (joining) return joining.then(this.decideOne.bind(this, operation, name, key, terms, options));
    if (options !== undefined) checkOptions(options);
    const policy = this.registry.get(name);
    const cost = costIn(terms);
    const budget = policy.budgetFor(terms?.plan, terms?.overrides);
    const identity = this.identityOf(policy, key);
    if (operation === CONSUME && !this.store.shared && isUsual(budget, cost) && !this.events.wanted) {
      const step = this.store.consumeUsual(budget, identity, cost);
      if (step !== undefined) return decisionOnStep(budget, identity, step, this.decider);
    }
    return this.decider.decide(operation, [new Claim(budget, identity, cost)], options);
  }

  decide(requests: readonly LimitRequest[], options?: DecisionOptions): Decision | Promise<Decision> {
    checkRequests(requests);
    if (requests.length === 1)
      return this.decideOne(CONSUME, requests[0].policy, requests[0].key, requests[0], options);
    const joining = this.fleet?.joining;
    if (joining) return joining.then(this.decide.bind(this, requests, options));
    if (options !== undefined) checkOptions(options);
    const claims: Claim[] = [];
    for (const request of requests) {
      const policy = this.registry.get(request.policy);
      const cost = costIn(request);
      const budget = policy.budgetFor(request.plan, request.overrides);
      addClaim(claims, new Claim(budget, this.identityOf(policy, request.key), cost));
    }
    return this.decider.decide(CONSUME, claims, options);
  }

  /** `operation` is a reset, a block or an unblock. */
  async administer(operation: number, name: string, key: Key, length?: Duration): Promise<void> {
    const policy = this.policy(name);
    if (policy.adaptive)
      throw badArgument(`Policy "${name}" is adaptive: it keeps nothing per client to change.`);
    const identity = this.identityOf(policy, key);
    const budgets = new Set([policy.budgetFor(undefined)]);
    if (operation === RESET) for (const plan of policy.plans.keys()) budgets.add(policy.budgetFor(plan));
    const claims = [...budgets].map((budget) => new Claim(budget, identity, 0));
    if (operation === BLOCK) {
      const lengthMs = validate(blockSchema, length, ['block', 'duration']);
      claims[0].cost = lengthMs === 'forever' ? FOREVER_MS : lengthMs;
    }
    await this.runner.run(operation, claims);
  }

  async setMode(name: string, mode: Mode | undefined): Promise<void> {
    this.policy(name);
    if (mode !== undefined) validate(modeSchema, mode, ['setMode', 'mode']);
    await this.notes.put(MODES_TABLE, name, mode ?? '', mode ? MAX_DURATION_MS : 0);
    if (this.fleet) this.fleet.switches++;
    const modes = new Map(this.registry.switchedModes);
    if (mode) modes.set(name, mode);
    else modes.delete(name);
    this.registry.switchModes(modes);
  }

  policy(name: string): CompiledPolicy {
    return this.registry.get(name);
  }

  policies(): CompiledPolicy[] {
    return this.registry.all();
  }

  define(name: string, policy: Policy, place: string): CompiledPolicy {
    return this.registry.define(name, policy, place);
  }

  isInline(name: string): boolean {
    return this.registry.inlineNames.has(name);
  }

  require(name: string, place: string): CompiledPolicy {
    return this.registry.require(name, place);
  }

  constrain(check: (policy: CompiledPolicy) => void): void {
    this.registry.constrain(check);
  }

  identityOf(policy: CompiledPolicy, key: Key): Identity {
    return toIdentity(key, policy.hashesKeys, this.ipv6Prefix);
  }

  status(): EngineStatus {
    return {
      storeUp: this.fleet?.storeUp ?? true,
      instances: this.runner instanceof SharedRunner ? this.runner.fallback.instances : 1,
      slots: this.decider.slots(this.policies()),
      switchedModes: this.registry.switchedModes,
    };
  }

  async ready(): Promise<void> {
    await this.fleet?.ready();
  }

  onClose(cleanUp: () => unknown): void {
    this.cleanUps.push(cleanUp);
  }

  close(): Promise<void> {
    return (this.closing ??= (async () => {
      this.decider.stop();
      await Promise.allSettled(this.cleanUps.map(async (cleanUp) => await cleanUp()));
      await this.fleet?.close();
    })());
  }
}

let warnedOfMemory = false;

/** Once per process, since an app may make a limiter for each route. */
function warnOfMemoryInProduction(log: Log): void {
  if (warnedOfMemory || globalThis.process?.env.NODE_ENV !== 'production') return;
  warnedOfMemory = true;
  log.write(
    'warn',
    'WEIRGATE_MEMORY_STORE',
    'No store is set, so each process counts by itself. Use redisStore(url) for a fleet, or pass memoryStore() to say that this is meant.',
  );
}
