import type { Request } from 'express';

type Next = (signal?: unknown) => void;
type Dispatch = (this: unknown, request: Request, response: unknown, next: Next) => unknown;
type Router = { stack?: object[] };

const watchers = new WeakMap<Request, (request: Request) => void>();
const observed = new WeakSet<object>();

/** Express 5's name for the method that runs a handler, and Express 4's. */
const DISPATCH_METHODS = ['handleRequest', 'handle_request'];

function observe(layerPrototype: Record<string, Dispatch | undefined>): void {
  observed.add(layerPrototype);
  for (const method of DISPATCH_METHODS) {
    const dispatch = layerPrototype[method];
    if (!dispatch) continue;
    layerPrototype[method] = function (request, response, next) {
      const onThrown = watchers.get(request);
      if (!onThrown) return dispatch.call(this, request, response, next);
      return dispatch.call(this, request, response, (signal) => {
        if (signal && signal !== 'route' && signal !== 'router') onThrown(request);
        next(signal);
      });
    };
  }
}

/**
 * Calls `onThrown` when a later handler throws, rejects or passes an error on. Express shows middleware nothing of
 * that, and the app's error handler may answer 200, so the router's layers are wrapped, once and only when a policy
 * needs it. Errors still flow as they did.
 */
export function watchErrors(request: Request, onThrown: (request: Request) => void): void {
  watchers.set(request, onThrown);
  const app = request.app as unknown as { _router?: Router; router?: Router };
  const layer = (app._router ?? app.router)?.stack?.[0];
  const prototype = layer && (Object.getPrototypeOf(layer) as Record<string, Dispatch>);
  if (prototype && !observed.has(prototype)) observe(prototype);
}
