import type { ExecutionContext } from '@nestjs/common';
import { metadata } from './handlers.js';
import type { Plan } from './plans.js';

const IDENTITY = 'weirgate:method';

/** Finds a call's plan in two map look-ups. */
export function indexPlans(plans: readonly Plan[]): (context: ExecutionContext) => Plan | undefined {
  const byClass = new Map(plans.map(({ handler }) => [handler.type, new Map<object | undefined, Plan>()]));
  for (const plan of plans) {
    const { type, method } = plan.handler;
    // Tracing libraries swap a method for a wrapper after start-up, and copy its metadata across.
    const identity = metadata<object>(IDENTITY, method) ?? {};
    Reflect.defineMetadata(IDENTITY, identity, method);
    byClass.get(type)!.set(method, plan).set(identity, plan);
  }
  return (context) => {
    const byMethod = byClass.get(context.getClass());
    return byMethod?.get(context.getHandler()) ?? byMethod?.get(metadata(IDENTITY, context.getHandler()));
  };
}
