import { ConfigError } from '@weirgate/core';
import { createAdmin, sendAdminReply, type AdminOptions } from '@weirgate/core/admin';
import type { Request, Response } from 'express';
import { gates, type Limit, type Middleware, type RateLimitMiddleware } from './middleware';

export type AdminRouterOptions = AdminOptions<Request, Response>;

/**
 * The admin API and status page, as in `app.use('/weirgate', adminRouter(limit, { authorize }))`. Mount it ahead of
 * the limits. Paths that are not its own go on to the rest of the app.
 */
export function adminRouter<Name extends string>(
  limit: Limit<Name> | RateLimitMiddleware,
  options: AdminRouterOptions,
): Middleware {
  const gate = gates.get(limit);
  if (!gate) {
    throw new ConfigError(
      ['adminRouter()'],
      'pass the result of createRateLimit() or rateLimit() first, as in adminRouter(limit, { authorize }).',
    );
  }
  const admin = createAdmin(
    gate,
    { rawRequest: (request) => request, rawResponse: (response) => response },
    options,
  );

  return function weirgateAdmin(request, response, next) {
    const answer = admin(request as Request, response as Response, (request as Request).path);
    if (!answer) return next();
    answer.then((reply) => reply && sendAdminReply(response as Response, reply)).catch(next);
  };
}
