import {
  Inject,
  Injectable,
  Optional,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import type { Observable } from 'rxjs';
import { ENFORCER, type Enforcer } from './enforcer.js';

/** The innermost interceptor: it sees how the handler ended before another can hide it. */
@Injectable()
export class OutcomeInterceptor implements NestInterceptor {
  constructor(@Optional() @Inject(ENFORCER) private readonly enforcer?: Enforcer) {}

  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    return this.enforcer?.watchHandler(context, next) ?? next.handle();
  }
}

/** The outermost interceptor outside HTTP: it frees the slot of a call that another answered, as a cache does. */
@Injectable()
export class BypassInterceptor implements NestInterceptor {
  constructor(@Optional() @Inject(ENFORCER) private readonly enforcer?: Enforcer) {}

  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    return this.enforcer?.watchBypass(context, next) ?? next.handle();
  }
}
