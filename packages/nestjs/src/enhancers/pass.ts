import type { Stop } from '@weirgate/core/http';
import type { NestStage } from '../options.js';
import type { HttpResponse } from '../transports/platform.js';
import { refusalFor } from '../transports/refusal.js';

/** A refusal is a rejection, so a guard's answer is always true. It is a promise only when it has to be. */
export type Passed = true | Promise<true>;

const SETTLED = Promise.resolve();

/** Rejects two microtasks on, when Nest is waiting. A throw, or a rejection that nobody handles yet, costs Node far more. */
function raise(stop: Stop | undefined, transport: string): Passed {
  if (!stop) return true;
  const refusal = refusalFor(stop, transport);
  // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- see Refusal
  return new Promise((_, reject) => void SETTLED.then().then(() => reject(refusal)));
}

/** Runs a stage, if there is one, on behalf of a guard. */
export function pass(
  stage: NestStage | undefined,
  request: object,
  response: HttpResponse | undefined,
  transport: string,
): Passed {
  const result = stage?.run(request, response);
  return result instanceof Promise ? result.then((stop) => raise(stop, transport)) : raise(result, transport);
}
