import { Catch, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { Stop } from '@weirgate/core/http';
import { throwError } from 'rxjs';
import { grpcCallIn } from './call.js';
import { sendStop, type HttpResponse } from './platform.js';

const CODES: Record<number, { name: string; grpc: number }> = {
  400: { name: 'BAD_USER_INPUT', grpc: 3 },
  403: { name: 'FORBIDDEN', grpc: 7 },
  429: { name: 'RATE_LIMITED', grpc: 8 },
  503: { name: 'SERVICE_UNAVAILABLE', grpc: 14 },
};

/** Carries a stop from a guard to `RefusalFilter`. It is no `Error`, so that a flood builds no stack traces. */
export class Refusal {
  constructor(readonly stop: Stop) {}
}

/** The problem body for a transport with no status line and no `Retry-After`. */
function describe({ status, problem, decision }: Stop) {
  const waitMs = decision?.retryAfterMs;
  return {
    ...problem,
    code: (CODES[status] ?? CODES[429]).name,
    message: String(problem.detail ?? problem.title),
    statusCode: status,
    retryAfterMs: Number.isFinite(waitMs) ? waitMs : undefined,
  };
}

/** What a guard throws. GraphQL reports an `Error`'s `extensions`, also for fields, which may have no filters. */
export function refusalFor(stop: Stop, transport: string): Refusal | Error {
  if (transport !== 'graphql') return new Refusal(stop);
  const { message, ...extensions } = describe(stop);
  return new GraphqlRefusal(message, extensions);
}

export class GraphqlRefusal extends Error {
  constructor(
    message: string,
    readonly extensions: object,
  ) {
    super(message);
    this.stack = message;
  }
}

interface Socket {
  readonly readyState?: number;
  send(text: string): unknown;
  emit(event: string, data: unknown): unknown;
}

function tellSocket(stop: Stop, host: ArgumentsHost): void {
  const client = host.getArgByIndex<Socket>(0);
  const data = { ...describe(stop), status: 'error', pattern: host.switchToWs().getPattern() };
  if (client.readyState === undefined) client.emit('exception', data);
  else client.send(JSON.stringify({ event: 'exception', data }));
}

function rpcError(stop: Stop, host: ArgumentsHost): object {
  const error = { ...describe(stop), status: 'error' };
  return grpcCallIn(host.getArgs())
    ? { code: (CODES[stop.status] ?? CODES[429]).grpc, message: error.message }
    : error;
}

/** Refuses in each transport's own way. It is bound to the handler, so it comes before an app's catch-all filter. */
@Catch(Refusal, GraphqlRefusal)
export class RefusalFilter implements ExceptionFilter {
  catch(refusal: Refusal | GraphqlRefusal, host: ArgumentsHost): unknown {
    if (refusal instanceof GraphqlRefusal) throw refusal;
    const { stop } = refusal;
    if (host.getType() === 'rpc') return throwError(() => rpcError(stop, host));
    if (host.getType() === 'ws') tellSocket(stop, host);
    else sendStop(stop, host.getArgByIndex<HttpResponse>(1));
  }
}
