import type { Framework } from '@weirgate/core/http';
import type { Request, Response } from 'express';
import { watchErrors } from './thrown-errors';

/** `request.route` outlasts a route that passed the request on, but its parameters do not. */
function currentRoute(request: Request): string | undefined {
  const path = (request.route as { path?: string | RegExp | string[] } | undefined)?.path;
  const isStale =
    typeof path === 'string' && /^[^{]*\/:/.test(path) && Object.keys(request.params ?? {}).length === 0;
  return isStale ? undefined : path?.toString();
}

/** How the gate reads an Express 4 or 5 request. `onThrown` hears of a handler's error. */
export const expressFramework = (onThrown: (request: Request) => void): Framework<Request, Response> => ({
  rawRequest: (request) => request,
  rawResponse: (response) => response,
  paths: ({ baseUrl, path }) => (baseUrl ? [baseUrl + path, path] : [path]),
  route: currentRoute,
  trustProxy: (request): unknown => request.app.get('trust proxy'),
  watchErrors: (request) => watchErrors(request, onThrown),
});
