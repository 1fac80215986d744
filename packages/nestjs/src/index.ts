export type { RateLimitAdminOptions } from './admin.js';
export { RateLimit, SkipRateLimit } from './decorators.js';
export { RateLimitGuard } from './enhancers/guards.js';
export { RateLimitModule, type RateLimitModuleAsyncOptions } from './module.js';
export {
  RATE_LIMIT_OPTIONS,
  type InlineRateLimit,
  type RateLimitModuleOptions,
  type RateLimitOptions,
} from './options.js';
export { RateLimiterService } from './service.js';
export type { RateLimitCall } from './transports/call.js';
