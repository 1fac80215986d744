import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Id, Identity } from '../identity/types';
import type { Decision, Limiter, LimiterOptions } from '../limiter/types';
import type { CompiledPolicy } from '../policy/compiled';
import type { Allowance, Numeric, Policies, Policy, Priority } from '../policy/types';
import type { Awaitable } from './awaitable';

/** What the app knows about a caller. */
export interface Caller {
  user?: Id | null;
  tenant?: Id | null;
  /** The id of a verified key, never its secret. */
  apiKey?: Id | null;
  plan?: string | null;
  /** This customer's own numbers, by policy name. */
  overrides?: Record<string, Allowance | 'unlimited'>;
}

export interface VerifiedKey extends Omit<Caller, 'apiKey'> {
  id: Id;
}

export type HeaderDialect = 'ietf' | 'ietf-12' | 'split' | 'legacy';

/** CIDRs, addresses, and identities such as `{ user: 7 }`. */
export type AccessList = readonly (
  string | { ip: string } | { user: Id } | { apiKey: Id } | { tenant: Id }
)[];

export interface GateOptions<Request, Response, Name extends string = string> extends Omit<
  LimiterOptions,
  'policies'
> {
  policies?: Policies<Name, Request, Response>;
  /** An existing limiter, instead of `policies` and `store`. */
  limiter?: Limiter<Name>;
  /** The flood wall: policies that run first and that `routes` never prices. */
  edge?: NoInfer<Name> | readonly NoInfer<Name>[];
  /** The policies of a stage that names none. */
  defaults?: NoInfer<Name> | readonly NoInfer<Name>[];
  /** Costs by route for `defaults` or, without those, for all but `edge`. A stage's own cost comes first. */
  routes?: StageOptions<Request, NoInfer<Name>>['routes'];
  trustProxy?: Numeric | readonly string[] | false;
  clientIpHeader?: string;
  identify?: (request: Request) => Awaitable<Caller | null | undefined>;
  apiKey?: {
    header?: string;
    verify: (secret: string, request: Request) => Awaitable<VerifiedKey | null | undefined | false>;
  };
  exempt?: string | ExemptPredicate<Request> | readonly (string | ExemptPredicate<Request>)[];
  healthChecks?: boolean;
  /** Exempts real CORS preflights. Default false. */
  exemptPreflights?: boolean;
  allow?: AccessList;
  deny?: AccessList;
  headers?: HeaderDialect | readonly HeaderDialect[] | false;
  /** Answers a refusal instead. Return `'allow'` to let the request through; if nothing was sent, the usual reply is. */
  onRefused?: (request: Request, response: Response, decision: Decision) => unknown;
}

export type ExemptPredicate<Request> = (request: Request) => Awaitable<boolean>;

export type CostValue<Request> = Numeric | ((request: Request) => unknown);
export type Cost<Request, Name extends string = string> =
  CostValue<Request> | Partial<Record<Name, CostValue<Request>>>;

export interface StageOptions<Request, Name extends string = string> {
  cost?: Cost<Request, Name>;
  /** Costs by route, as in `{ 'GET /search': 5 }`. */
  routes?: Record<string, Cost<Request, Name> | { cost?: Cost<Request, Name>; priority?: Priority }>;
  priority?: Priority;
}

/** Where a stage sits, as its adapter knows. */
export interface Placement {
  /** Names the stage in start-up errors. */
  place: string;
  /** The route pattern for events and metrics, where it is fixed. */
  route?: string;
  /** In place of `Framework.route`, where the adapter knows at start-up that the limit is on this very route. */
  placedOn?: string;
  /** Each call pays for itself and sends no headers: a GraphQL resolver or a message. */
  perCall?: boolean;
  /** Policies that this stage charges ahead of authentication, if their key can be known by then. */
  provisional?: readonly string[];
  /** Policies that an earlier stage had as `provisional`. If the key has changed since, the charge moves to it. */
  confirms?: readonly string[];
}

/** What the gate needs from a framework. One object per adapter; `Request` is what users' callbacks receive. */
export interface Framework<Request, Response> {
  /** Node's request (for a WebSocket, its handshake). Undefined where there is none, as for a microservice message. */
  rawRequest(request: Request): IncomingMessage | undefined;
  /** Node's response. Headers and refusals are written here. */
  rawResponse(response: Response): ServerResponse;
  /** The spellings of the path, without query, that exemptions match: whole, and below a mount, prefix or version. */
  paths(request: Request): readonly string[];
  /** The pattern of the route that this stage was placed on, if any. A limit on a health route itself is not exempt. */
  route?(request: Request): string | undefined;
  /** The framework's own proxy setting, in any form that Express or Fastify accept. */
  trustProxy(request: Request): unknown;
  /** True for a router that, like Fastify's, sends `/users/` to `/users/:id`. */
  readonly emptyParameters?: boolean;
  /** Called once a request holds slots or counts by outcome: from then on, report errors with `markThrown`. */
  watchErrors?(request: Request): void;
}

/** A request that must not reach its handler. Status and headers are already on the response, if there is one. */
export interface Stop {
  /** `'answered'`: `onRefused` replied. `'gone'`: the client left. Otherwise send `problem`. */
  readonly outcome: 'problem' | 'answered' | 'gone';
  readonly status: number;
  /** The `application/problem+json` body. */
  readonly problem: Readonly<Record<string, unknown>>;
  /** Undefined for a denied client or a bad cost. */
  readonly decision: Decision | undefined;
  /** Writes the problem to Node's response and ends it. Does nothing unless `outcome` is `'problem'`. */
  send(response: ServerResponse): void;
}

/** Policies that make one decision. */
export interface Stage<Request, Response> {
  /**
   * Undefined lets the request go on. Makes no promise when nothing has to be waited for. Throws, or rejects
   * with, an error from a user's callback. With a response, slots and `count` are settled when it ends; without
   * one, the adapter calls `gate.finish`.
   */
  run(request: Request, response: Response | undefined): Stop | undefined | Promise<Stop | undefined>;
}

/** How a request's address and keys were derived. */
export interface Explanation {
  readonly peer: string | undefined;
  readonly header: string;
  /** Right to left, from the socket's peer to the hop that was taken as the client. */
  readonly hops: readonly { address: string; trusted: boolean }[];
  readonly address: string;
  readonly keys: readonly { policy: string; plan: string | undefined; key: Identity }[];
}

export type Ending = 'success' | 'failure' | 'unknown';

export interface Gate<Request, Response> {
  readonly limiter: Limiter;
  /** Adds an inline policy. A duplicate name throws. */
  define(name: string, policy: Policy<Request, Response>, place: string): CompiledPolicy;
  /** The policy of that name; throws, naming `place`, if there is none. */
  policy(name: string, place: string): CompiledPolicy;
  /** Validates and compiles once. */
  stage(
    policies: readonly string[],
    options: StageOptions<Request>,
    placement: Placement,
  ): Stage<Request, Response>;
  /** Notes that the handler threw, so the request is a failure whatever status is sent. */
  markThrown(request: Request): void;
  /** While this is true, a response that ends is a guard's rejection: a failure, whatever status is sent. */
  awaitGuards(request: Request, awaits: boolean): void;
  /** The handler is done: frees slots and refunds by outcome. For calls without a response, and for clients that left. */
  finish(request: Request, ending: Ending): void;
  /** The client's address as it is counted. Runs none of the app's callbacks. */
  addressOf(request: Request): Identity;
  explain(request: Request): Promise<Explanation>;
}
