import type { CallHandler, CanActivate, ExecutionContext } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import type { Stop } from '@weirgate/core/http';
import { finalize, tap, type Observable } from 'rxjs';
import type { NestGate, NestStage } from '../options.js';
import type { Plan } from '../planning/plans.js';
import { createCall, origins, type RateLimitCall as Call } from '../transports/call.js';
import { rawResponse, type HttpResponse } from '../transports/platform.js';
import { GraphqlRefusal, refusalFor } from '../transports/refusal.js';
import { guessedPlans } from './edge.js';
import { untilHandlerEnds } from './handler-end.js';

export const ENFORCER = 'weirgate:enforcer';

const AMONG_GLOBALS = Symbol('among globals');
type GuardContext = ExecutionContext & { [AMONG_GLOBALS]?: boolean };

/** A refusal is thrown, so a guard's answer is always true. It is a promise only when something has to be waited for. */
type Passed = true | Promise<true>;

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

export interface PlanBook {
  planOf(context: ExecutionContext): Plan | undefined;
  edge(): NestStage | undefined;
}

const isIdle = ({ before, after }: Plan) => !before && !after;

function raise(stop: Stop | undefined, transport: string): true {
  // eslint-disable-next-line @typescript-eslint/only-throw-error -- see Refusal
  if (stop) throw refusalFor(stop, transport);
  return true;
}

function pass(
  stage: NestStage | undefined,
  request: object,
  response: HttpResponse | undefined,
  transport: string,
): Passed {
  const result = stage?.run(request, response);
  return result instanceof Promise ? result.then((stop) => raise(stop, transport)) : raise(result, transport);
}

/** A resolver that had to wait is not run for a client that has gone. A message was delivered, so it still is. */
function passCall(stage: NestStage | undefined, call: Call): Passed {
  const passed = pass(stage, call, undefined, call.transport);
  if (passed === true || call.transport !== 'graphql') return passed;
  return passed.then(() => {
    if (origins.get(call)?.socket.destroyed) throw new GraphqlRefusal('The client has gone.', {});
    return true;
  });
}

export function createEnforcer(gate: NestGate, book: PlanBook, config: ApplicationConfig): Enforcer {
  /** By a call's arguments, which are one array for all its guards and interceptors. */
  const calls = new WeakMap<object, Call>();
  const watched = new WeakSet<Call>();

  /** No interceptor sees a guard's error, and an app's filter may answer it with 200. */
  function awaitGuards(request: object): true {
    gate.awaitGuards(request, true);
    return true;
  }

  function firstStage(plan: Plan, request: object, response: HttpResponse): Passed {
    const passed = pass(plan.before, request, response, 'http');
    if (!plan.needsOutcome) return passed;
    return passed === true ? awaitGuards(request) : passed.then(() => awaitGuards(request));
  }

  function beforeRoute(plan: Plan, [request, response]: [object, HttpResponse]): Passed {
    const guessed = guessedPlans.get(request);
    if (guessed === undefined || guessed === plan) return firstStage(plan, request, response);
    const passed = pass(plan.ownEdge ? plan.ownEdge.stage : book.edge(), request, response, 'http');
    return passed === true
      ? firstStage(plan, request, response)
      : passed.then(() => firstStage(plan, request, response));
  }

  async function lastStageOfWatchedCall(plan: Plan, call: Call): Promise<true> {
    try {
      return await passCall(plan.after, call);
    } catch (error) {
      gate.finish(call, 'failure');
      throw error;
    }
  }

  const watchedCallOf = (context: ExecutionContext) =>
    book.planOf(context)?.needsOutcome ? calls.get(context.getArgs()) : undefined;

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
      if (context.getType() === 'http') return beforeRoute(plan, context.getArgs());
      if (isIdle(plan) || calls.has(context.getArgs())) return true;
      const call = createCall(context);
      calls.set(context.getArgs(), call);
      return passCall(plan.before, call);
    },

    afterGuards(context) {
      const plan = book.planOf(context);
      if (!plan) return true;
      if (context.getType() === 'http') {
        const [request, response] = context.getArgs<[object, HttpResponse]>();
        if (plan.needsOutcome) gate.awaitGuards(request, false);
        return pass(plan.after, request, response, 'http');
      }
      const call = calls.get(context.getArgs());
      if (isIdle(plan)) return true;
      // A method that is both a route and a message handler has no first guard among messages.
      if (!call)
        return Promise.resolve(enforcer.beforeGuards(context)).then(() => enforcer.afterGuards(context));
      return plan.needsOutcome ? lastStageOfWatchedCall(plan, call) : passCall(plan.after, call);
    },

    watchHandler(context, next) {
      if (context.getType() !== 'http') {
        const call = watchedCallOf(context);
        if (!call) return undefined;
        watched.add(call);
        return untilHandlerEnds(next.handle(), book.planOf(context)!.leaseMs, (outcome) =>
          gate.finish(call, outcome),
        );
      }
      if (!book.planOf(context)?.needsOutcome) return undefined;
      const [request, response] = context.getArgs<[object, HttpResponse]>();
      return next.handle().pipe(
        tap({
          error: () => gate.markThrown(request),
          // Nest drops a stream whose client has left, and never ends its response.
          unsubscribe: () => rawResponse(response).req.socket.destroyed && gate.finish(request, 'unknown'),
        }),
      );
    },

    watchBypass(context, next) {
      const call = watchedCallOf(context);
      return call && next.handle().pipe(finalize(() => watched.has(call) || gate.finish(call, 'unknown')));
    },
  };
  return enforcer;
}
