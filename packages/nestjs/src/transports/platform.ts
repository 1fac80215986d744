import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Stop } from '@weirgate/core/http';

/** What is used of Express's request, which is Node's, and of Fastify's, which holds Node's in `raw`. */
export interface HttpRequest {
  readonly method?: string;
  readonly url?: string;
  readonly originalUrl?: string;
  readonly raw?: IncomingMessage;
}

interface FastifyReply {
  readonly raw: ServerResponse;
  code(status: number): FastifyReply;
  headers(values: Record<string, string>): FastifyReply;
  send(body: Buffer): unknown;
}

export type HttpResponse = (ServerResponse & { raw?: undefined }) | FastifyReply;

export const rawRequest = (request: HttpRequest) => request.raw ?? (request as IncomingMessage);
export const rawResponse = (response: HttpResponse) => response.raw ?? response;

/** Goes round Nest's own reply, which on some versions turns `application/problem+json` into plain JSON. */
export function sendStop(stop: Stop, response: HttpResponse): void {
  if (!response.raw) stop.send(response);
  else if (stop.outcome === 'problem') {
    // Fastify holds back the headers of its plugins, CORS among them, until its reply is sent.
    response
      .code(stop.status)
      .headers({ 'content-type': 'application/problem+json', 'cache-control': 'no-store' })
      .send(Buffer.from(JSON.stringify(stop.problem)));
  }
}

type TrustsHop = (address: string, hop: number) => boolean;

/** Fastify keeps its `trustProxy` to itself, but its requests' `ips` shows how far it follows any chain of hops. */
export function fastifyTrust(fastify: Record<symbol, { prototype: object }>): TrustsHop | false {
  const requestKey = Object.getOwnPropertySymbols(fastify).find(
    ({ description }) => description === 'fastify.Request',
  );
  const prototype = requestKey && fastify[requestKey].prototype;
  if (!prototype || !('ips' in prototype)) return false;
  const socket = { remoteAddress: '' };
  const headers = { 'x-forwarded-for': '' };
  const probe = Object.create(prototype, { raw: { value: { socket, connection: socket, headers } } }) as {
    ips?: string[];
  };
  return (address, hop) => {
    socket.remoteAddress = address;
    headers['x-forwarded-for'] = `${address},`.repeat(hop) + address;
    return (probe.ips?.length ?? 0) > hop + 1;
  };
}
