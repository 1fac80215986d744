import { asError } from './awaitable';
import type { Stage, Stop } from './types';

export type Next = (error?: unknown) => void;

/** Runs a stage as middleware or a hook that takes `next`. `send` answers a request that must not go on. */
export function middlewareFor<Request, Response>(
  stage: Stage<Request, Response>,
  send: (stop: Stop, response: Response) => void,
): (request: Request, response: Response, next: Next) => void {
  const proceed = (stop: Stop | undefined, response: Response, next: Next): void =>
    stop ? send(stop, response) : next();

  return function weirgate(request, response, next) {
    let verdict;
    try {
      verdict = stage.run(request, response);
    } catch (error) {
      return next(asError(error));
    }
    if (!(verdict instanceof Promise)) return proceed(verdict, response, next);
    verdict.then((stop) => proceed(stop, response, next)).catch((error) => next(asError(error)));
  };
}
