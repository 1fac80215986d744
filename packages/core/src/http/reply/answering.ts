import type { ServerResponse } from 'node:http';

/** Express's and Fastify's ways to answer that may write nothing until a file is read or a hook has run. */
const DEFERRED_METHODS = ['render', 'sendFile', 'send', 'view'];

/** Returns a test of whether the app has begun to answer. A second answer would throw where nothing can catch it. */
export function watchAnswering(response: unknown, raw: ServerResponse): () => boolean {
  let begun = false;
  raw.once('pipe', () => (begun = true));
  const methods = response as Record<string, ((...args: unknown[]) => unknown) | undefined>;
  for (const name of DEFERRED_METHODS) {
    const method = methods[name];
    if (typeof method !== 'function') continue;
    methods[name] = (...args) => {
      const result = method.apply(response, args);
      begun = true;
      return result;
    };
  }
  return () => begun || raw.headersSent || raw.writableEnded;
}
