import type { CanActivate, Type } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import { WeirgateError } from '@weirgate/core';
import { metadata, type Handler } from '../planning/handlers.js';
import { RefusalFilter } from '../transports/refusal.js';
import type { Enforcer } from './enforcer.js';
import { FirstMessageGuard, RateLimitGuard } from './guards.js';
import { BypassInterceptor, OutcomeInterceptor } from './interceptors.js';

const GUARDS = '__guards__';
const INTERCEPTORS = '__interceptors__';
const FILTERS = '__exceptionFilters__';

const ENHANCERS = [
  [RateLimitGuard, 'guard'],
  [FirstMessageGuard, 'guard'],
  [OutcomeInterceptor, 'interceptor'],
  [BypassInterceptor, 'interceptor'],
] as const;

const refusalFilter = new RefusalFilter();

function place(
  key: string,
  holder: object,
  enhancer: Type | object,
  where: 'first' | 'last' | 'nowhere',
): void {
  const others = (metadata<unknown[]>(key, holder) ?? []).filter((other) => other !== enhancer);
  Reflect.defineMetadata(
    key,
    { first: [enhancer, ...others], last: [...others, enhancer], nowhere: others }[where],
    holder,
  );
}

/** Puts the guards round the app's own, whatever the order of its decorators. Doing it again changes nothing. */
export function attach(
  handler: Handler,
  needsOutcome: boolean,
  enforcer: Enforcer,
  config: ApplicationConfig,
): void {
  const { type, method, kind, modules } = handler;
  place(GUARDS, type, RateLimitGuard, 'nowhere');
  place(GUARDS, method, RateLimitGuard, 'last');
  // Nest tries the last filter first.
  place(FILTERS, method, refusalFilter, 'last');
  if (kind === 'socket' || kind === 'message' || kind === 'event')
    place(GUARDS, type, FirstMessageGuard, 'first');

  if (needsOutcome) place(INTERCEPTORS, method, OutcomeInterceptor, 'last');
  if (needsOutcome && kind !== 'route') {
    place(INTERCEPTORS, type, BypassInterceptor, 'first');
    const globals = config.getGlobalInterceptors();
    if (!(globals[0] instanceof BypassInterceptor)) globals.unshift(new BypassInterceptor(enforcer));
  }

  // Nest has already scanned the modules for the enhancers that it has to make.
  for (const module of modules) {
    for (const [Enhancer, subtype] of ENHANCERS) {
      if (!module.injectables.has(Enhancer))
        module.addInjectable({ provide: Enhancer, useValue: new Enhancer(enforcer) }, subtype);
    }
  }
}

const isOurs = (guard: unknown): boolean =>
  guard === RateLimitGuard || guard === FirstMessageGuard || guard instanceof RateLimitGuard;

/** The global guards, and those that the app has put on a handler or its class. */
export const appGuardsOf = ({ type, method }: Handler, config: ApplicationConfig): unknown[] =>
  [
    ...config.getGlobalGuards(),
    ...config.getGlobalRequestGuards(),
    ...[type, method].flatMap((holder) => metadata<unknown[]>(GUARDS, holder) ?? []),
  ].filter((guard) => !isOurs(guard));

export function putFirst(guard: CanActivate, config: ApplicationConfig): void {
  const guards = config.getGlobalGuards();
  guards.splice(0, guards.length, guard, ...guards.filter((other) => other !== guard));
  if (config.getGlobalGuards()[0] !== guard) {
    throw new WeirgateError(
      'WEIRGATE_GUARD_ORDER',
      "This version of Nest does not let a guard go ahead of the app's own, so failed logins would not be counted.",
    );
  }
}
