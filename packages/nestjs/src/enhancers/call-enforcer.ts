import type { CallHandler, ExecutionContext } from '@nestjs/common';
import { finalize, type Observable } from 'rxjs';
import type { NestGate, NestStage } from '../options.js';
import type { Plan } from '../planning/plans.js';
import { createCall, origins, type RateLimitCall as Call } from '../transports/call.js';
import { GraphqlRefusal } from '../transports/refusal.js';
import { untilHandlerEnds } from './handler-end.js';
import { pass, type Passed } from './pass.js';

const isIdle = ({ before, after }: Plan) => !before && !after;

/** A resolver that had to wait is not run for a client that has gone. A message was delivered, so it still is. */
function passCall(stage: NestStage | undefined, call: Call): Passed {
  const passed = pass(stage, call, undefined, call.transport);
  if (passed === true || call.transport !== 'graphql') return passed;
  return passed.then(() => {
    if (origins.get(call)?.socket.destroyed) throw new GraphqlRefusal('The client has gone.', {});
    return true;
  });
}

/** The stages of a resolver call or a message, which has no response to follow. */
export class CallEnforcer {
  /** By a call's arguments, which are one array for all its guards and interceptors. */
  private readonly calls = new WeakMap<object, Call>();
  private readonly watched = new WeakSet<Call>();

  constructor(private readonly gate: NestGate) {}

  beforeGuards(plan: Plan, context: ExecutionContext): Passed {
    if (isIdle(plan) || this.calls.has(context.getArgs())) return true;
    const call = createCall(context);
    this.calls.set(context.getArgs(), call);
    return passCall(plan.before, call);
  }

  afterGuards(plan: Plan, context: ExecutionContext): Passed {
    if (isIdle(plan)) return true;
    const call = this.calls.get(context.getArgs());
    // A method that is both a route and a message handler has no first guard among messages.
    if (!call)
      return Promise.resolve(this.beforeGuards(plan, context)).then(() => this.afterGuards(plan, context));
    return plan.needsOutcome ? this.lastStageOfWatched(plan, call) : passCall(plan.after, call);
  }

  watchHandler(plan: Plan, context: ExecutionContext, next: CallHandler): Observable<unknown> | undefined {
    const call = this.calls.get(context.getArgs());
    if (!call) return undefined;
    this.watched.add(call);
    return untilHandlerEnds(next.handle(), plan.leaseMs, (ending) => this.gate.finish(call, ending));
  }

  watchBypass(context: ExecutionContext, next: CallHandler): Observable<unknown> | undefined {
    const call = this.calls.get(context.getArgs());
    return (
      call && next.handle().pipe(finalize(() => this.watched.has(call) || this.gate.finish(call, 'unknown')))
    );
  }

  private async lastStageOfWatched(plan: Plan, call: Call): Promise<true> {
    try {
      return await passCall(plan.after, call);
    } catch (error) {
      this.gate.finish(call, 'failure');
      throw error;
    }
  }
}
