import { UseGuards } from '@nestjs/common';
import { RateLimitGuard } from './enhancers/guards.js';
import type { InlineRateLimit, RateLimitOptions } from './options.js';
import { addDeclaration, type Declaration } from './planning/declarations.js';

type Decorator = ClassDecorator & MethodDecorator;

function declaring(declaration: Declaration): Decorator {
  return (target: object, _key?: string | symbol, descriptor?: PropertyDescriptor) => {
    const holder = (descriptor?.value ?? target) as new () => unknown;
    addDeclaration(holder, declaration);
    // The module moves the guard to its place. In an app without the module, the guard says so.
    if (declaration.kind === 'limit') UseGuards(RateLimitGuard)(holder);
  };
}

/** Spends from named budgets, which are shared by all who name them. */
export function RateLimit(policies: string | readonly string[], options?: RateLimitOptions): Decorator;
/** Gives a handler, or a whole class, a budget of its own. With only `cost` or `priority`, applies them to `defaults`. */
export function RateLimit(limit: InlineRateLimit): Decorator;
export function RateLimit(subject: unknown, options?: unknown): Decorator {
  return declaring({ kind: 'limit', subject, options });
}

/** Skips the named policies. With no name it skips them all, the edge too. */
export function SkipRateLimit(...policies: (string | readonly string[])[]): Decorator {
  return declaring({ kind: 'skip', subject: policies.length === 0 ? undefined : policies.flat() });
}
