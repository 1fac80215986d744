import type { Framework } from '@weirgate/core/http';
import type { Request, Response } from 'express';
import { watchErrors } from './thrown-errors';

/** How the gate reads an Express 4 or 5 request. `onThrown` hears of a handler's error. */
export const expressFramework = (onThrown: (request: Request) => void): Framework<Request, Response> => ({
  rawRequest: (request) => request,
  rawResponse: (response) => response,
  paths: ({ baseUrl, path }) => (baseUrl ? [baseUrl + path, path] : [path]),
  route: (request) => (request.route as { path?: string | RegExp | string[] } | undefined)?.path?.toString(),
  trustProxy: (request): unknown => request.app.get('trust proxy'),
  watchErrors: (request) => watchErrors(request, onThrown),
});
