import type { Stop } from '@weirgate/core/http';
import type { NestStage } from '../options.js';
import type { HttpResponse } from '../transports/platform.js';
import { refusalFor } from '../transports/refusal.js';

/** A refusal is thrown, so a guard's answer is always true. It is a promise only when something has to be waited for. */
export type Passed = true | Promise<true>;

function raise(stop: Stop | undefined, transport: string): true {
  // eslint-disable-next-line @typescript-eslint/only-throw-error -- see Refusal
  if (stop) throw refusalFor(stop, transport);
  return true;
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
