import {
  Inject,
  Injectable,
  Logger,
  Optional,
  type CanActivate,
  type ExecutionContext,
} from '@nestjs/common';
import { declarationsOn } from '../planning/declarations.js';
import { ENFORCER, type Enforcer } from './enforcer.js';

// Nest keeps enhancers on the handler, which all the apps of a process share. Each app makes its own instances of
// these classes, and in an app without the module they have no enforcer.

/** Runs the first stage for a gateway or a microservice, which global guards don't always reach. */
@Injectable()
export class FirstMessageGuard implements CanActivate {
  constructor(@Optional() @Inject(ENFORCER) private readonly enforcer?: Enforcer) {}

  canActivate(context: ExecutionContext): boolean | Promise<boolean> {
    return context.getType() === 'http' || (this.enforcer?.beforeGuards(context) ?? true);
  }
}

/** Runs the policies that come after the app's guards. The module puts it in place; listing it as well changes nothing. */
@Injectable()
export class RateLimitGuard implements CanActivate {
  private warned = false;

  constructor(@Optional() @Inject(ENFORCER) private readonly enforcer?: Enforcer) {}

  canActivate(context: ExecutionContext): boolean | Promise<boolean> {
    if (this.enforcer) return this.enforcer.isGlobalTurn(this, context) || this.enforcer.afterGuards(context);
    const declarations = [context.getClass(), context.getHandler()].flatMap(declarationsOn);
    if (!this.warned && declarations.some(({ kind }) => kind === 'limit')) {
      this.warned = true;
      new Logger('Weirgate').error(
        `@RateLimit in ${context.getClass().name} limits nothing. Import RateLimitModule.forRoot() in the root module. [WEIRGATE_NO_MODULE]`,
      );
    }
    return true;
  }
}
