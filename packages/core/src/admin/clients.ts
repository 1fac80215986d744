import * as v from 'valibot';
import { engineOf } from '../limiter/limiter';
import type { Limiter } from '../limiter/types';
import { duration } from '../policy/duration';
import { expected, options, show, suggest, validate } from '../policy/validate';
import { budgetsOf } from './policies';
import { Problem } from './problem';
import { targetEntries, targetsOf, type Target } from './target';

const targetSchema = options(targetEntries);
const lookSchema = options({ ...targetEntries, plan: v.optional(v.string(expected("a plan's name"))) });
const blockSchema = options({ ...targetEntries, duration: duration(1, ['forever']) });

/** Only the app knows a client's plan, so every plan is shown unless one is named. Spends nothing. */
export async function lookAtClient(limiter: Limiter, input: unknown) {
  const { plan, ...asked } = validate(lookSchema, input);
  const targets = targetsOf(engineOf(limiter), asked);
  const plans = [...new Set(targets.flatMap(({ policy }) => [...policy.plans.keys()]))];
  if (plan !== undefined && !plans.includes(plan)) {
    throw new Problem(400, `There is no plan ${show(plan)}. ${suggest(plan, plans)}`);
  }
  const looks = targets.flatMap(({ policy, key, warning }) =>
    (plan === undefined ? budgetsOf(policy) : [policy.budgetFor(plan)]).map(async (budget) => {
      const { limits, degraded } = await limiter.peek(policy.name, key, { plan: budget.plan });
      const { cost, shadow, ...limit } = limits[0];
      return { ...limit, mode: policy.mode, degraded, warning };
    }),
  );
  return { limits: await Promise.all(looks) };
}

async function change(targets: Target[], apply: (policy: string, key: Target['key']) => Promise<void>) {
  await Promise.all(targets.map(({ policy, key }) => apply(policy.name, key)));
  return { changed: targets.map(({ policy, key, warning }) => ({ policy: policy.name, key, warning })) };
}

export const resetClient = (limiter: Limiter, input: unknown) =>
  change(targetsOf(engineOf(limiter), validate(targetSchema, input)), (policy, key) =>
    limiter.reset(policy, key),
  );

export const unblockClient = (limiter: Limiter, input: unknown) =>
  change(targetsOf(engineOf(limiter), validate(targetSchema, input)), (policy, key) =>
    limiter.unblock(policy, key),
  );

export async function blockClient(limiter: Limiter, input: unknown) {
  const { duration: length, ...asked } = validate(blockSchema, input);
  const duration = length === 'forever' ? length : `${length}ms`;
  const targets = targetsOf(engineOf(limiter), asked);
  return { ...(await change(targets, (policy, key) => limiter.block(policy, key, duration))), duration };
}
