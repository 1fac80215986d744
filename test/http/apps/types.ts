import type { Server, ServerResponse } from 'node:http';
import type { Limiter } from '@weirgate/core';
import type { GateOptions, StageOptions } from '@weirgate/core/http';

export interface RouteSpec {
  /** As in `'GET /users/:id'`. */
  route: string;
  /** Policies placed on this route. */
  limit?: string | string[];
  cost?: StageOptions<any>['cost'];
  priority?: StageOptions<any>['priority'];
  /** Returns the status to answer with; nothing means 200. `response` is Node's. */
  handle?: (request: any, response: ServerResponse) => unknown;
}

/**
 * An app in words that every framework has. A request meets CORS headers, the `edge` policies, `authenticate`,
 * the `defaults`, and then its route's own policies.
 */
export interface AppSpec extends GateOptions<any, any> {
  /** Default: `GET /` alone. */
  app?: RouteSpec[];
  authenticate?: (request: any) => unknown;
  /** The framework's own proxy setting. */
  frameworkTrust?: any;
  /** The status with which the app's error handler answers. Default 500. */
  errorStatus?: number;
}

export interface BuiltApp {
  /** Not listening yet. */
  server: Server;
  limiter: Limiter;
  close(): Promise<unknown>;
}

export interface Platform {
  /** `errors` collects what reaches the app's error handler. */
  build(spec: AppSpec & { app: RouteSpec[] }, errors: unknown[]): Promise<BuiltApp>;
}

export const CORS_ORIGIN = 'https://app.example';
