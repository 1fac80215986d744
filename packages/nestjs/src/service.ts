import type { Limiter } from '@weirgate/core';

/** Injects the module's limiter, for jobs, logins and anything else that is not one call to one handler. */
export class RateLimiterService implements Omit<Limiter, 'ready' | 'close'> {
  /** `limiter` is for functions that take one, such as those that collect metrics. */
  constructor(readonly limiter: Limiter) {}

  readonly consume: Limiter['consume'] = (...args) => this.limiter.consume(...args);
  readonly consumeAll: Limiter['consumeAll'] = (...args) => this.limiter.consumeAll(...args);
  readonly peek: Limiter['peek'] = (...args) => this.limiter.peek(...args);
  readonly reset: Limiter['reset'] = (...args) => this.limiter.reset(...args);
  readonly block: Limiter['block'] = (...args) => this.limiter.block(...args);
  readonly unblock: Limiter['unblock'] = (...args) => this.limiter.unblock(...args);
  readonly update: Limiter['update'] = (...args) => this.limiter.update(...args);
  readonly setMode: Limiter['setMode'] = (...args) => this.limiter.setMode(...args);
  readonly on: Limiter['on'] = (...args) => this.limiter.on(...args);
}
