import type { Policy } from '@weirgate/core';
import type { Gate, GateOptions, Stage, StageOptions } from '@weirgate/core/http';
import type { RateLimitAdminOptions } from './admin.js';

/* eslint-disable @typescript-eslint/no-explicit-any -- they differ by platform and transport, so callbacks annotate their own */
/** Express's or Fastify's request, or a `RateLimitCall` outside HTTP. */
export type NestRequest = any;
export type NestResponse = any;
/* eslint-enable @typescript-eslint/no-explicit-any */

export type NestGate = Gate<NestRequest, NestResponse>;
export type NestStage = Stage<NestRequest, NestResponse>;

/** The injection token of the module's options. Tests may override it. */
export const RATE_LIMIT_OPTIONS = 'weirgate:options';

export interface RateLimitModuleOptions extends GateOptions<NestRequest, NestResponse> {
  /** Serves the admin API and the status page. */
  admin?: RateLimitAdminOptions;
}

export interface RateLimitOptions extends Pick<StageOptions<NestRequest>, 'cost' | 'priority'> {
  /** Leaves the module's `defaults` out. */
  replaceDefaults?: boolean;
}

export interface InlineRateLimit extends Policy<NestRequest, NestResponse>, RateLimitOptions {
  /** Names the budget in headers, events and the store. Default: made from the route. */
  name?: string;
}
