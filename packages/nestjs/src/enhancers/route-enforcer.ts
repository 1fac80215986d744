import type { CallHandler } from '@nestjs/common';
import { tap, type Observable } from 'rxjs';
import type { NestGate, NestStage } from '../options.js';
import type { Plan } from '../planning/plans.js';
import { rawResponse, type HttpResponse } from '../transports/platform.js';
import { guessedPlans } from './edge.js';
import { pass, type Passed } from './pass.js';

type Args = [request: object, response: HttpResponse];

/** The stages of an HTTP route. */
export class RouteEnforcer {
  constructor(
    private readonly gate: NestGate,
    private readonly edge: () => NestStage | undefined,
  ) {}

  beforeGuards(plan: Plan, [request, response]: Args): Passed {
    const guessed = guessedPlans.get(request);
    if (guessed === undefined || guessed === plan) return this.firstStage(plan, request, response);
    const passed = pass(plan.ownEdge ? plan.ownEdge.stage : this.edge(), request, response, 'http');
    return passed === true
      ? this.firstStage(plan, request, response)
      : passed.then(() => this.firstStage(plan, request, response));
  }

  afterGuards(plan: Plan, [request, response]: Args): Passed {
    if (plan.needsOutcome) this.gate.awaitGuards(request, false);
    return pass(plan.after, request, response, 'http');
  }

  watchHandler([request, response]: Args, next: CallHandler): Observable<unknown> {
    return next.handle().pipe(
      tap({
        error: () => this.gate.markThrown(request),
        // Nest drops a stream whose client has left, and never ends its response.
        unsubscribe: () => rawResponse(response).req.socket.destroyed && this.gate.finish(request, 'unknown'),
      }),
    );
  }

  private firstStage(plan: Plan, request: object, response: HttpResponse): Passed {
    const passed = pass(plan.before, request, response, 'http');
    if (!plan.needsOutcome) return passed;
    return passed === true ? this.awaitGuards(request) : passed.then(() => this.awaitGuards(request));
  }

  /** No interceptor sees a guard's error, and an app's filter may answer it with 200. */
  private awaitGuards(request: object): true {
    this.gate.awaitGuards(request, true);
    return true;
  }
}
