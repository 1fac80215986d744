import * as v from 'valibot';
import { engineOf } from '../limiter/limiter';
import type { Limiter } from '../limiter/types';
import type { Budget, CompiledPolicy } from '../policy/compiled';
import { expected, oneOf, options, validate } from '../policy/validate';
import { messageOf } from '../support/errors';
import { Problem } from './problem';

export const policyName = v.string(expected("a policy's name"));

const modeSchema = options({ policy: policyName, mode: oneOf(['enforce', 'shadow', 'off', 'configured']) });

/** Every budget that a client may be on: the plans, and the policy's own numbers if no plan is the default. */
export function budgetsOf(policy: CompiledPolicy): Budget[] {
  return [...new Set([undefined, ...policy.plans.keys()].map((plan) => policy.budgetFor(plan)))];
}

/** What a policy counts by, with `'function'` for a function. */
export const sourcesOf = ({ by = ['ip'] }: CompiledPolicy): string[] =>
  by.map((source) => (typeof source === 'function' ? 'function' : source));

export function describePolicies(limiter: Limiter) {
  const engine = engineOf(limiter);
  const { switchedModes, slots } = engine.status();
  const slotsByPolicy = new Map(slots.map(({ policy, ...figures }) => [policy, figures]));
  return engine.policies().map((policy) => {
    const { inFlight, adaptiveLimit } = slotsByPolicy.get(policy.name) ?? {};
    return {
      name: policy.name,
      algorithm: policy.algorithm,
      by: sourcesOf(policy),
      mode: policy.mode,
      switched: switchedModes.has(policy.name),
      onStoreFailure: policy.onStoreFailure,
      defaultPlan: policy.defaultPlan,
      inFlight,
      limits: budgetsOf(policy).map(({ plan, rule, windowMs, unlimited }) => ({
        plan,
        limit: unlimited ? null : (adaptiveLimit ?? rule.limit),
        capacity: unlimited ? null : (adaptiveLimit ?? rule.capacity),
        windowMs,
      })),
    };
  });
}

export async function switchMode(limiter: Limiter, input: unknown) {
  const { policy, mode } = validate(modeSchema, input);
  const engine = engineOf(limiter);
  const before = engine.policy(policy).mode;
  try {
    await limiter.setMode(policy, mode === 'configured' ? undefined : mode);
  } catch (error) {
    throw new Problem(503, `The store did not take the change: ${messageOf(error)}`);
  }
  return { policy, mode: engine.policy(policy).mode, switched: mode !== 'configured', before };
}
