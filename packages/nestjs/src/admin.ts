import type { AbstractHttpAdapter } from '@nestjs/core';
import { ConfigError } from '@weirgate/core';
import { createAdmin, sendAdminReply, type AdminOptions, type AdminReply } from '@weirgate/core/admin';
import { pathOf } from '@weirgate/core/http';
import { show } from '@weirgate/core/internal';
import type { NestGate, NestRequest, NestResponse } from './options.js';
import { rawRequest, rawResponse, type HttpRequest, type HttpResponse } from './transports/platform.js';

export interface RateLimitAdminOptions extends AdminOptions<NestRequest, NestResponse> {
  /** Where the admin API is served. The global prefix is not added. Default `'/weirgate'`. */
  path?: string;
}

function mountOf(path: unknown): string {
  if (typeof path === 'string' && /^[\w./~-]+$/.test(path)) return `/${path}/`.replace(/\/+/g, '/');
  throw new ConfigError(['admin', 'path'], `expected a plain path such as '/weirgate', got ${show(path)}.`);
}

function send(response: HttpResponse, reply: AdminReply): void {
  // Fastify holds back the headers that `authorize` and its plugins have set until its own reply is sent.
  if (response.raw) response.code(reply.status).headers(reply.headers).send(Buffer.from(reply.body));
  else sendAdminReply(response, reply);
}

/**
 * Checks the options, and returns a function that serves the admin API. Called before the edge is installed, it
 * comes ahead of every limit and guard, so its requests are in no figures and a blocked operator still gets in.
 */
export function prepareAdmin(
  gate: NestGate,
  settings: RateLimitAdminOptions,
): (adapter: AbstractHttpAdapter) => void {
  const { path = '/weirgate', ...options } = settings;
  const mount = mountOf(path);
  const admin = createAdmin<NestRequest, NestResponse>(gate, { rawRequest, rawResponse }, options);

  function serve(request: HttpRequest, response: HttpResponse, next: (error?: unknown) => void): void {
    const whole = pathOf(request.url ?? '');
    const answer = `${whole}/`.startsWith(mount)
      ? admin(request, response, whole.slice(mount.length - 1))
      : undefined;
    if (answer) answer.then((reply) => reply && send(response, reply)).catch(next);
    else next();
  }

  return (adapter) => {
    if (adapter.getType() !== 'fastify') adapter.use(serve);
    else
      adapter.getInstance<{ addHook(name: string, hook: typeof serve): void }>().addHook('onRequest', serve);
  };
}
