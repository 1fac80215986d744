import { checkDistinct, compilePolicies, compilePolicy, inMode } from '../policy/compile';
import type { Budget, CompiledPolicy } from '../policy/compiled';
import type { Mode, Policies, Policy } from '../policy/types';
import { ConfigError, show, suggest } from '../policy/validate';
import { WeirgateError } from '../support/errors';

/** The policies in force. Every change is checked whole before any of it takes effect. */
export class Registry {
  switchedModes: ReadonlyMap<string, Mode> = new Map();
  private byName = new Map<string, CompiledPolicy>();
  readonly inlineNames = new Set<string>();
  /** Policy name to a place that refers to it. */
  private readonly required = new Map<string, string>();
  private readonly constraints: ((policy: CompiledPolicy) => void)[] = [];

  constructor(private readonly limiterMode: Mode) {}

  get(name: string): CompiledPolicy {
    const policy = this.byName.get(name);
    if (policy !== undefined) return policy;
    throw new WeirgateError('WEIRGATE_UNKNOWN_POLICY', this.unknown(name));
  }

  find(name: string): CompiledPolicy | undefined {
    return this.byName.get(name);
  }

  /** What has become of a budget through updates and switches. Itself, if nothing now counts on the same state. */
  successorOf(budget: Budget): Budget {
    const policy = this.find(budget.policy.name);
    if (policy === budget.policy || policy?.algorithm !== budget.policy.algorithm) return budget;
    try {
      const next = policy.budgetFor(budget.plan, budget.overrides);
      return next.variant === budget.variant ? next : budget;
    } catch {
      // Its overrides do not fit the new policy, which the customer's next call reports.
      return budget;
    }
  }

  all(): CompiledPolicy[] {
    return [...this.byName.values()];
  }

  require(name: string, place: string): CompiledPolicy {
    if (!this.byName.has(name))
      throw new WeirgateError('WEIRGATE_UNKNOWN_POLICY', `${place}: ${this.unknown(name)}`);
    this.required.set(name, place);
    return this.get(name);
  }

  constrain(check: (policy: CompiledPolicy) => void): void {
    this.all().forEach((policy) => check(policy));
    this.constraints.push(check);
  }

  define(name: string, source: Policy, place: string): CompiledPolicy {
    const policy = compilePolicy(name, source, [place], (own) => this.modeOf(own, name));
    checkDistinct(name, this.byName.keys(), [place]);
    for (const check of this.constraints) check(policy);
    this.byName.set(name, policy);
    this.inlineNames.add(name);
    return policy;
  }

  update(policies: Policies): void {
    const next = compilePolicies(policies, (own, name) => this.modeOf(own, name));
    for (const [name, policy] of next) {
      checkDistinct(name, this.inlineNames, ['policies', name]);
      for (const check of this.constraints) check(policy);
    }
    for (const name of this.inlineNames) next.set(name, this.get(name));
    for (const [name, place] of this.required) {
      if (!next.has(name)) throw new ConfigError(['policies', name], `it is missing, and ${place} uses it.`);
    }
    this.byName = next;
  }

  /** Takes the fleet's switches, and compiles again only the policies whose mode they change. */
  switchModes(modes: ReadonlyMap<string, Mode>): void {
    this.switchedModes = modes;
    for (const [name, policy] of this.byName) {
      const mode = this.modeOf(policy.parsed.mode ?? 'enforce', name);
      if (mode !== policy.mode) this.byName.set(name, inMode(policy, mode));
    }
  }

  private modeOf(own: Mode, name: string): Mode {
    return (
      this.switchedModes.get(name) ??
      (own === 'off' || this.limiterMode === 'enforce' ? own : this.limiterMode)
    );
  }

  private unknown(name: string): string {
    return `There is no policy ${show(name)}. ${suggest(String(name), [...this.byName.keys()])}`;
  }
}
