import { IncomingMessage } from 'node:http';
import type { Decision } from '../../limiter/types';
import { UNLIMITED } from './request-decision';
import { findVisit, visitOf } from './visit';

const seenPrototypes = new WeakSet<object>();

/**
 * Adding a property to an Express request makes V8 build a new hidden class, which costs more than all the rest of
 * a limit. So Express's request prototype gets an accessor that anyone can read and assign like a plain property.
 */
function addAccessor(prototype: object): void {
  seenPrototypes.add(prototype);
  if (!(prototype instanceof IncomingMessage) || 'rateLimit' in prototype) return;
  const parent = Object.getPrototypeOf(prototype) as object;
  // The topmost one, which a request keeps as it moves between mounted apps.
  if (parent !== IncomingMessage.prototype) return addAccessor(parent);
  Object.defineProperty(prototype, 'rateLimit', {
    configurable: true,
    get(this: object) {
      return findVisit(this)?.exposed;
    },
    set(this: object, value: unknown) {
      visitOf(this).exposed = value;
    },
  });
}

/** Makes the decision `request.rateLimit`. */
export function expose(request: unknown, decision: Decision): void {
  const prototype = Object.getPrototypeOf(request) as object | null;
  if (prototype && !seenPrototypes.has(prototype)) addAccessor(prototype);
  Reflect.set(request as object, 'rateLimit', decision);
}

/** Lets a request through that no limit applies to. */
export function passFreely(request: unknown): undefined {
  if (!(request as { rateLimit?: Decision }).rateLimit) expose(request, UNLIMITED);
  return undefined;
}
