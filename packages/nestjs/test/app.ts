import 'reflect-metadata';
import { Module, UnauthorizedException } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { memoryStore } from '@weirgate/core';
import { RateLimiterService, RateLimitModule } from '@weirgate/nestjs';

export const PLATFORMS = ['express', 'fastify'];

const cleanUps = [];
export const afterTest = (cleanUp) => cleanUps.push(cleanUp);
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

export const perMinute = (limit, more = {}) => ({ limit, window: '1m', ...more });

/** The module, on a clock that stands still. */
export const limiting = (options = {}) =>
  RateLimitModule.forRoot({ store: memoryStore({ clock: () => 1_800_000_000_000 }), ...options });

export function moduleOf(metadata) {
  @Module(metadata)
  class AppModule {}
  return AppModule;
}

/** Starts a real app on loopback. `setUp` does what an app's main file would. */
export async function startApp({
  platform = 'express',
  options,
  setUp,
  fastify,
  logger = false,
  ...metadata
}: any) {
  const root = moduleOf({
    ...metadata,
    imports: [...(metadata.imports ?? []), ...(options ? [limiting(options)] : [])],
  });
  const settings = { logger, abortOnError: false, forceCloseConnections: true };
  const app: any = await (platform === 'fastify'
    ? NestFactory.create(root, new FastifyAdapter({ forceCloseConnections: true, ...fastify }), settings)
    : NestFactory.create(root, settings));
  afterTest(() => app.close());
  await setUp?.(app);
  await app.listen(0, '127.0.0.1');
  const url = `http://127.0.0.1:${app.getHttpServer().address().port}`;

  async function send(line, { user, headers, ...init }: any = {}) {
    const [method, path] = line.startsWith('/') ? ['GET', line] : line.split(' ');
    const response = await fetch(url + path, {
      method,
      headers: { ...headers, ...(user && { 'x-user': user }) },
      ...init,
    });
    return {
      status: response.status,
      headers: Object.fromEntries(response.headers),
      text: await response.text(),
    };
  }
  async function statuses(line, times, init?) {
    const seen = [];
    while (seen.length < times) seen.push((await send(line, init)).status);
    return seen;
  }
  /** What remains under each policy after one request. */
  async function remaining(line, init?) {
    const { ratelimit = '' } = (await send(line, init)).headers;
    return Object.fromEntries(
      [...ratelimit.matchAll(/"([^"]+)";r=(\d+)/g)].map(([, name, left]) => [name, Number(left)]),
    );
  }
  return { app, url, send, statuses, remaining, limiter: () => app.get(RateLimiterService) };
}

export class AuthGuard {
  async canActivate(context) {
    const request = context.switchToHttp().getRequest();
    if (!request.headers['x-user']) throw new UnauthorizedException();
    request.user = { id: request.headers['x-user'] };
    return true;
  }
}

/** Lets a test hold handlers inside their work. */
export function createLatch() {
  const latch = { entered: 0, waiting: [] };
  return Object.assign(latch, {
    wait() {
      latch.entered++;
      return new Promise((resolve) => latch.waiting.push(resolve));
    },
    open: () => latch.waiting.splice(0).forEach((resolve) => resolve('done')),
  });
}

export async function until(condition) {
  const deadline = Date.now() + 10_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}
