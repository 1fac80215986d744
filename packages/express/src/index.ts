export { adminRouter, type AdminRouterOptions } from './admin';
export {
  createRateLimit,
  rateLimit,
  type CreateRateLimitOptions,
  type Limit,
  type LimitOptions,
  type Middleware,
  type RateLimitMiddleware,
  type RateLimitOptions,
} from './middleware';
export type { Caller, Explanation, VerifiedKey } from '@weirgate/core/http';
