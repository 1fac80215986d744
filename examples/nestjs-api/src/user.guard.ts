import type { IncomingMessage } from 'node:http';
import { Injectable, type CanActivate, type ExecutionContext } from '@nestjs/common';
import { findUser, type Account } from './accounts';

/** Puts the caller on `request.user`, as Passport does. Strangers pass too, and are limited by address. */
@Injectable()
export class UserGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const request = context.switchToHttp().getRequest<IncomingMessage & { user?: Account }>();
    request.user = findUser(request.headers.authorization);
    return true;
  }
}
