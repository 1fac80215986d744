import type { IncomingMessage, ServerResponse } from 'node:http';

/** From Node 24 on, V8 copes with such objects, and dictionaries are the slower ones. */
const HELPS = Number.parseInt(globalThis.process?.versions.v8) < 13;

function makeDictionary(object: object, key: string): void {
  if (!Object.hasOwn(object, key)) return;
  const properties = object as Record<string, unknown>;
  const value = properties[key];
  delete properties[key];
  properties[key] = value;
}

/**
 * Express swaps the prototypes of each request and response, after which V8 gives each a hidden class of its own. So
 * every first look at a property misses V8's caches, and every new property copies the class. Deleting a property
 * and putting it back makes such an object a dictionary, whose class is shared. From there on our code, Express's
 * and Node's all run quicker. A request that still has its own prototype, as on Fastify, is quicker as it is.
 */
export function shareHiddenClasses(request: IncomingMessage, response: ServerResponse): void {
  if (!HELPS || Object.getPrototypeOf(request) === request.constructor?.prototype) return;
  makeDictionary(request, 'res');
  makeDictionary(response, 'req');
}
