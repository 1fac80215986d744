import type { CallHandler, CanActivate, ExecutionContext } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import type { Observable } from 'rxjs';
import type { NestGate, NestStage } from '../options.js';
import type { Plan } from '../planning/plans.js';
import { CallEnforcer } from './call-enforcer.js';
import type { Passed } from './pass.js';
import { RouteEnforcer } from './route-enforcer.js';

export const ENFORCER = 'weirgate:enforcer';

const AMONG_GLOBALS = Symbol('among globals');
type GuardContext = ExecutionContext & { [AMONG_GLOBALS]?: boolean };

/** One app's work per request, on behalf of its guards and interceptors. */
export interface Enforcer {
  beforeGuards(context: ExecutionContext): Passed;
  afterGuards(context: ExecutionContext): Passed;
  /** The global guard, which runs `beforeGuards`. */
  readonly firstGuard: CanActivate;
  /** Whether the guard is being run as one that the app made global, and so ahead of its place. */
  isGlobalTurn(guard: CanActivate, context: ExecutionContext): boolean;
  /** These two return undefined when the call needs no watching. */
  watchHandler(context: ExecutionContext, next: CallHandler): Observable<unknown> | undefined;
  watchBypass(context: ExecutionContext, next: CallHandler): Observable<unknown> | undefined;
}

interface PlanBook {
  planOf(context: ExecutionContext): Plan | undefined;
  edge(): NestStage | undefined;
}

const isRoute = (context: ExecutionContext): boolean => context.getType() === 'http';

export function createEnforcer(gate: NestGate, book: PlanBook, config: ApplicationConfig): Enforcer {
  const routes = new RouteEnforcer(gate, () => book.edge());
  const calls = new CallEnforcer(gate);

  const enforcer: Enforcer = {
    firstGuard: {
      canActivate(context: GuardContext) {
        context[AMONG_GLOBALS] = true;
        return enforcer.beforeGuards(context);
      },
    },

    isGlobalTurn(guard, context: GuardContext) {
      if (!context[AMONG_GLOBALS] || !config.getGlobalGuards().includes(guard)) return false;
      // The same instance may come again in its proper place.
      context[AMONG_GLOBALS] = false;
      return true;
    },

    beforeGuards(context) {
      const plan = book.planOf(context);
      if (!plan) return true;
      return isRoute(context)
        ? routes.beforeGuards(plan, context.getArgs())
        : calls.beforeGuards(plan, context);
    },

    afterGuards(context) {
      const plan = book.planOf(context);
      if (!plan) return true;
      return isRoute(context)
        ? routes.afterGuards(plan, context.getArgs())
        : calls.afterGuards(plan, context);
    },

    watchHandler(context, next) {
      const plan = book.planOf(context);
      if (!plan?.needsOutcome) return undefined;
      return isRoute(context)
        ? routes.watchHandler(context.getArgs(), next)
        : calls.watchHandler(plan, context, next);
    },

    watchBypass: (context, next) =>
      book.planOf(context)?.needsOutcome ? calls.watchBypass(context, next) : undefined,
  };
  return enforcer;
}
