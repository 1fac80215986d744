import { ConfigError, type Decision, type Limiter } from '@weirgate/core';
import {
  createGate,
  createInlineGate,
  middlewareFor,
  type Explanation,
  type Gate,
  type GateOptions,
  type InlineOptions,
  type Stage,
  type StageOptions,
} from '@weirgate/core/http';
import type { NextFunction, Request, Response } from 'express';
import { expressFramework } from './framework';

declare global {
  // eslint-disable-next-line @typescript-eslint/no-namespace -- Express's types are extended through this namespace
  namespace Express {
    interface Request {
      /** The latest stage's decision. Set once the request has passed a Weirgate middleware, even if exempt. */
      rateLimit: Decision;
    }
  }
}

export type RateLimitOptions = InlineOptions<Request, Response>;
export type CreateRateLimitOptions<Name extends string = string> = GateOptions<Request, Response, Name>;
export type LimitOptions<Name extends string = string> = StageOptions<Request, Name>;

/** Takes any route's request, so that the handlers after it keep the types of their parameters. */
export type Middleware = (request: object, response: object, next: NextFunction) => void;

interface Inspectable<Name extends string> {
  /** The engine, for `reset`, `block`, events and `close`. */
  readonly limiter: Limiter<Name>;
  /** How this request's address and keys are derived. Spends nothing. */
  explain(request: Request): Promise<Explanation>;
}

export interface RateLimitMiddleware extends Middleware, Inspectable<string> {}

export interface Limit<Name extends string = string> extends Inspectable<Name> {
  /** Middleware that makes one decision over these policies. Without any, over `defaults`. */
  (policies?: Name | readonly Name[], options?: LimitOptions<Name>): Middleware;
}

const toMiddleware = (stage: Stage<Request, Response>) =>
  middlewareFor(stage, (stop, response) => stop.send(response)) as Middleware;

/** The gate behind each `rateLimit()` and `createRateLimit()`, for the admin API. */
export const gates = new WeakMap<object, Gate<Request, Response>>();

function inspectable<Owner extends object>(
  owner: Owner,
  gate: Gate<Request, Response>,
): Owner & Inspectable<string> {
  gates.set(owner, gate);
  return Object.assign(owner, {
    limiter: gate.limiter,
    explain: (request: Request) => gate.explain(request),
  });
}

/** Middleware for one policy, as in `app.use(rateLimit({ limit: 100, window: '1m' }))`. */
export function rateLimit(options: RateLimitOptions): RateLimitMiddleware {
  const framework = expressFramework((request) => gate.markThrown(request));
  const { gate, stage } = createInlineGate(options, framework, 'rateLimit()');
  return inspectable(toMiddleware(stage), gate);
}

/** Sets up named policies once, and returns `limit`, which makes middleware from them. */
export function createRateLimit<Name extends string = string>(
  options: CreateRateLimitOptions<Name>,
): Limit<Name> {
  const gate: Gate<Request, Response> = createGate(
    options as CreateRateLimitOptions,
    expressFramework((request) => gate.markThrown(request)),
  );

  function limit(policies = options.defaults, stageOptions: LimitOptions<Name> = {}): Middleware {
    const names: unknown[] = [policies].flat();
    if (names.length === 0 || !names.every((name) => typeof name === 'string')) {
      throw new ConfigError(
        ['limit()'],
        `name the policies, as in app.use(limit('api', { cost: 5 })), or set "defaults" in createRateLimit().`,
      );
    }
    return toMiddleware(gate.stage(names, stageOptions, { place: `limit(${names.join(', ')})` }));
  }

  return inspectable(limit, gate);
}
