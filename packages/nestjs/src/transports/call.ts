import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { ExecutionContext } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import type { Decision } from '@weirgate/core';
import type { NestRequest } from '../options.js';
import { rawRequest } from './platform.js';

/**
 * What callbacks receive in place of a request for a GraphQL resolver or a message. It also shows every property of
 * the request behind it: the HTTP request, or a WebSocket's handshake.
 */
export interface RateLimitCall<Input = NestRequest> {
  readonly transport: 'graphql' | 'ws' | 'rpc';
  readonly context: ExecutionContext;
  /** A resolver's arguments. */
  readonly args: Input;
  /** A message's payload. */
  readonly data: Input;
  /** The WebSocket. */
  readonly client: NestRequest;
  /** Of the request, the handshake or gRPC's metadata. Empty on other transports. */
  readonly headers: IncomingHttpHeaders;
  /** Whatever the app's guards have left as `user` on the request, the socket or the context. */
  readonly user: NestRequest;
  readonly rateLimit?: Decision;
}

/** By call: Node's request, or as much of one as the transport has. */
export const origins = new WeakMap<object, IncomingMessage | undefined>();

interface Holder {
  user?: unknown;
}

interface GraphqlContext extends Holder {
  req?: GraphqlContext;
  request?: GraphqlContext;
  /** Where graphql-ws keeps a subscription's handshake. */
  extra?: GraphqlContext;
  headers?: unknown;
}

interface Socket extends Holder {
  request?: IncomingMessage & Holder;
  data?: Holder;
  handshake?: Holder;
}

interface RpcContext extends Holder {
  getSocketRef?: () => { socket: { remoteAddress?: string } };
  getMap?: () => Record<string, unknown>;
}

interface Source {
  readonly request: object | undefined;
  /** Where a guard may have left the user. Never a payload, which the client writes. */
  readonly holders: readonly (Holder | undefined)[];
  readonly own: object;
}

const handshakes = new WeakMap<object, IncomingMessage & Holder>();

/** The `ws` library shows a handshake once, on connection, and a proxy's headers are only there. */
export function keepHandshakes(config: ApplicationConfig): void {
  const setIoAdapter = config.setIoAdapter.bind(config);
  config.setIoAdapter = (adapter) => {
    const bindClientConnect = adapter.bindClientConnect.bind(adapter);
    adapter.bindClientConnect = (server: unknown, connect: (...args: unknown[]) => unknown): unknown =>
      bindClientConnect(server, (client: object, ...rest: [IncomingMessage?]) => {
        if (rest[0]?.headers) handshakes.set(client, rest[0]);
        return connect(client, ...rest);
      });
    setIoAdapter(adapter);
  };
}

function fromGraphql(args: unknown[]): Source {
  // A federation reference resolver has no arguments of its own.
  const context = args.at(-2) as GraphqlContext | undefined;
  const extra = context?.req?.extra ?? context?.extra;
  const request = [extra?.request, context?.req, context?.request].find((candidate) => candidate?.headers);
  return { request, holders: [context?.req, request, context, extra], own: { args: args.at(-3) } };
}

function fromSocket([socket, data]: unknown[]): Source {
  const client = socket as Socket;
  const request = handshakes.get(client) ?? client.request;
  return { request, holders: [client, client.data, client.handshake, request], own: { client, data } };
}

/** gRPC hands its call to a handler last, or first when the client streams. */
export const grpcCallIn = (args: unknown[]) =>
  [args[2], args[0]].find(
    (arg): arg is { getPeer(): string } =>
      typeof (arg as { getPeer?: unknown } | null)?.getPeer === 'function',
  );

function fromMessage(args: unknown[]): Source {
  const context = args[1] as RpcContext | undefined;
  const remoteAddress =
    context?.getSocketRef?.().socket.remoteAddress ??
    grpcCallIn(args)
      ?.getPeer()
      .replace(/:\d+$/, '')
      .replace(/^\[|\]$/g, '');
  const request =
    remoteAddress === undefined
      ? undefined
      : { socket: { remoteAddress }, headers: context?.getMap?.() ?? {} };
  return { request, holders: [context], own: { data: args[0] } };
}

const SOURCES = { graphql: fromGraphql, ws: fromSocket, rpc: fromMessage };

export function createCall(context: ExecutionContext): RateLimitCall {
  const transport = context.getType<RateLimitCall['transport']>();
  const { request, holders, own } = SOURCES[transport](context.getArgs());
  const fields = {
    ...own,
    transport,
    context,
    rateLimit: undefined,
    get user() {
      return holders.find((holder) => holder?.user)?.user;
    },
  };
  const call = Object.create(
    request ?? { headers: {} },
    Object.getOwnPropertyDescriptors(fields),
  ) as RateLimitCall;
  origins.set(call, request && rawRequest(request));
  return call;
}
