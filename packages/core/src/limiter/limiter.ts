import { BLOCK, CONSUME, PEEK, RESET, UNBLOCK } from '../algorithms/operations';
import { WeirgateError } from '../support/errors';
import { LimiterEngine } from './engine';
import type { Engine } from './engine-types';
import type { DecisionOptions, Limiter, LimiterOptions } from './types';

const engines = new WeakMap<object, Engine>();

/** Validates the policies, throwing a `ConfigError` that names the place and the fix, and connects to the store. */
export function createLimiter<Name extends string>(options: LimiterOptions<Name>): Limiter<Name> {
  const engine = new LimiterEngine(options);
  const limiter: Limiter<Name> = {
    consume: async (policy, key, options) => engine.decideOne(CONSUME, policy, key, options, options),
    consumeAll: async (requests, options) => engine.decide(requests, options),
    peek: async (policy, key, options) =>
      engine.decideOne(PEEK, policy, key, options, options as DecisionOptions),
    reset: (policy, key) => engine.administer(RESET, policy, key),
    block: (policy, key, duration) => engine.administer(BLOCK, policy, key, duration),
    unblock: (policy, key) => engine.administer(UNBLOCK, policy, key),
    update: (policies) => engine.registry.update(policies),
    setMode: (policy, mode) => engine.setMode(policy, mode),
    on: (event, listener) => engine.events.on(event, listener),
    ready: () => engine.ready(),
    close: () => engine.close(),
  };
  engines.set(limiter, engine);
  return limiter;
}

export function engineOf<Name extends string>(limiter: Limiter<Name>): Engine {
  const engine = engines.get(limiter);
  if (engine) return engine;
  throw new WeirgateError(
    'WEIRGATE_BAD_ARGUMENT',
    'Expected a limiter: the result of createLimiter(), or the `limiter` of a middleware or of RateLimiterService. If it is one, two copies of Weirgate are installed: import from "weirgate" or from "@weirgate/*", not both.',
  );
}
