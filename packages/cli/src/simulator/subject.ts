import { WeirgateError, type Policy } from '@weirgate/core';
import { show, suggest, type Budget, type CompiledPolicy } from '@weirgate/core/internal';
import { createVirtualLimiter, type VirtualLimiter } from '@weirgate/core/testing';

/** What is simulated or exported: one policy, as one plan's clients meet it. */
export interface Subject {
  readonly name: string;
  readonly policy: Policy;
  /** Default: the policy's `defaultPlan`. */
  readonly plan?: string;
  /** What each request costs. Default 1. */
  readonly cost?: number;
  /** The rest of the configuration file that the policy came from. */
  readonly app?: AppSettings;
}

export interface AppSettings {
  /** The file's list that applies the policy to every route, if one does. */
  readonly list: 'edge' | 'defaults' | undefined;
  /** What routes cost under this policy, if any is priced. */
  readonly routes: Readonly<Record<string, unknown>> | undefined;
  /** Options for all policies, such as `trustProxy` and `exempt`. */
  readonly options: Readonly<Record<string, unknown>>;
}

/** A limiter that enforces the policy whatever its mode. Throws what any limiter would throw at start-up. */
export const enforcing = ({ name, policy }: Subject): VirtualLimiter =>
  createVirtualLimiter({ policies: { [name]: { ...policy, mode: 'enforce' } } });

/** The engine's own reading of the policy. */
export function compiledPolicyOf(subject: Subject): CompiledPolicy {
  const { name, plan } = subject;
  const [compiled] = enforcing(subject).policies();
  // A limiter gives an unknown plan the default one. Here it is a typing mistake.
  if (plan !== undefined && !compiled.plans.has(plan)) {
    const hint = suggest(plan, [...compiled.plans.keys()]);
    throw new WeirgateError(
      'WEIRGATE_BAD_CONFIG',
      `The policy ${show(name)} has no plan ${show(plan)}. ${hint}`,
    );
  }
  return compiled;
}

/** The numbers in force for the subject's plan. */
export function budgetOf(subject: Subject): Budget {
  const { plans, defaultBudget, defaultPlan } = compiledPolicyOf(subject);
  const budget = subject.plan === undefined ? defaultBudget : plans.get(subject.plan)!;
  if (budget !== 'unlimited') return budget;
  const plan = show(subject.plan ?? defaultPlan);
  throw new WeirgateError(
    'WEIRGATE_BAD_CONFIG',
    `The plan ${plan} is unlimited. Name a plan that has a limit.`,
  );
}

/** As `budgetOf`, for a policy that counts requests over time. */
export function rateBudgetOf(subject: Subject): Budget {
  const budget = budgetOf(subject);
  if (!budget.policy.holdsSlots) return budget;
  throw new WeirgateError(
    'WEIRGATE_NOT_A_RATE',
    `The policy ${show(subject.name)} limits requests in flight, so its answers depend on when your handlers finish. Choose a policy with a window.`,
  );
}
