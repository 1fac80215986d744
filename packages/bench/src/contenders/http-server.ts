// A real Express or Nest server with one limiter in it, or none, that reports the CPU time it has used.
import 'reflect-metadata';
import type { Server, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { ThrottlerStorageRedisService } from '@nest-lab/throttler-storage-redis';
import {
  Controller,
  Get,
  Module,
  type CanActivate,
  type INestApplication,
  type ModuleMetadata,
} from '@nestjs/common';
import { APP_GUARD, NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { ThrottlerGuard, ThrottlerModule } from '@nestjs/throttler';
import type { Limiter, Policy } from '@weirgate/core';
import type { HeaderDialect } from '@weirgate/core/http';
import { shareHiddenClasses } from '@weirgate/core/internal';
import { prometheusMetrics } from '@weirgate/core/metrics';
import { createRateLimit } from '@weirgate/express';
import { RateLimiterService, RateLimitModule } from '@weirgate/nestjs';
import express from 'express';
import { rateLimit } from 'express-rate-limit';
import type { Redis } from 'ioredis';
import type { Steps } from '../harness/contest';
import { connect, expressRateLimitStore, weirgateStore, WINDOW_MS, type LimiterSettings } from './limiters';

export interface ServerSettings extends Omit<Partial<LimiterSettings>, 'library'> {
  /** `'floor'` is the least that any limiter could add: a middleware or guard that only sets constant headers. */
  library?: LimiterSettings['library'] | 'floor';
  framework: 'express' | 'nest' | 'nest-fastify';
  limit: number;
  /** Default `'legacy'`, the `X-RateLimit-*` that the peers send by default and the only one that the throttler has. */
  headers?: HeaderDialect;
  /** Weirgate on Express only: the size of a route cost table. */
  routes?: number;
  metrics?: boolean;
  /**
   * Weirgate makes Express itself quicker, by sharing its requests' hidden classes. With this, every server does so
   * before its limiter, which leaves each limiter's own work to compare.
   */
  shared?: boolean;
}

const TRUSTED = ['loopback', '10.0.0.0/8'];

function weirgateOptions({ library: _library, ...settings }: ServerSettings) {
  const policy: Policy = settings.policy ?? { limit: settings.limit, window: `${WINDOW_MS}ms` };
  const identify = (request: express.Request) => ({
    user: request.headers['x-forwarded-for'] as string,
    plan: settings.plan,
  });
  return {
    store: weirgateStore(settings, { prefix: `w${process.pid}` }),
    policies: { api: policy },
    defaults: ['api' as const],
    trustProxy: TRUSTED,
    headers: settings.headers ?? 'legacy',
    ...(settings.plan !== undefined && { identify }),
  };
}

function watch(limiter: Limiter, settings: ServerSettings): void {
  if (settings.metrics) prometheusMetrics(limiter);
  limiter.on('store-down', ({ error }) => {
    console.error('Decisions were degraded, so this run does not count.', error);
    process.exit(1);
  });
}

const clientOf = ({ redisPort }: ServerSettings) =>
  redisPort === undefined ? undefined : connect({ redisPort });

function setFloorHeaders(response: ServerResponse, { headers }: ServerSettings): true {
  if (headers === 'ietf') {
    response.setHeader('RateLimit-Policy', '"api";q=100000;w=86400');
    response.setHeader('RateLimit', '"api";r=99999;t=1');
  } else {
    response.setHeader('X-RateLimit-Limit', '100000');
    response.setHeader('X-RateLimit-Remaining', '99999');
    response.setHeader('X-RateLimit-Reset', '1800000000');
  }
  return true;
}

/**
 * Answers that wait for Redis go out in bunches, which by itself saves a server CPU. So the server that they are
 * compared with puts each request off to the end of the turn.
 */
const isDeferredBaseline = (settings: ServerSettings) =>
  !settings.library && settings.redisPort !== undefined;
const defer: express.RequestHandler = (_request, _response, next) => void setImmediate(next);

function expressApp({ shared }: ServerSettings): express.Express {
  const app = express().set('trust proxy', TRUSTED);
  if (!shared) return app;
  return app.use((request, response, next) => {
    shareHiddenClasses(request, response);
    next();
  });
}

function expressServer(settings: ServerSettings): Promise<Server> {
  const app = expressApp(settings);
  if (settings.library === 'weirgate') {
    const limit = createRateLimit(weirgateOptions(settings));
    const routes = Array.from(
      { length: settings.routes ?? 0 },
      (_, index) => [`GET /api/r${index}/:id`, 2] as const,
    );
    app.use(limit('api', routes.length > 0 ? { routes: Object.fromEntries(routes) } : {}));
    watch(limit.limiter, settings);
  } else if (settings.library === 'floor') {
    app.use((_request, response, next) => setFloorHeaders(response, settings) && next());
  } else if (settings.library) {
    const store = expressRateLimitStore(clientOf(settings), `e${process.pid}`);
    const ietf = { standardHeaders: 'draft-8', legacyHeaders: false } as const;
    app.use(
      rateLimit({
        windowMs: WINDOW_MS,
        limit: settings.limit,
        store,
        ...(settings.headers === 'ietf' && ietf),
      }),
    );
  }
  if (isDeferredBaseline(settings)) app.use(defer);
  app.get('/api/:route/:id', (_request, response) => void response.end('ok'));
  return new Promise((resolve) => {
    const server = app.listen(0, '127.0.0.1', () => resolve(server));
  });
}

@Controller('api')
class ApiController {
  @Get(':route/:id')
  read(): string {
    return 'ok';
  }
}

async function nestServer(settings: ServerSettings): Promise<Server> {
  const onFastify = settings.framework === 'nest-fastify';
  const parts: ModuleMetadata = { controllers: [ApiController] };
  if (settings.library === 'weirgate') {
    parts.imports = [RateLimitModule.forRoot(weirgateOptions(settings))];
  } else if (settings.library === 'floor') {
    const guard: CanActivate = {
      canActivate(context) {
        const response = context.getArgByIndex<ServerResponse & { raw: ServerResponse }>(1);
        return setFloorHeaders(onFastify ? response.raw : response, settings);
      },
    };
    parts.providers = [{ provide: APP_GUARD, useValue: guard }];
  } else if (settings.library) {
    const client = clientOf(settings);
    const storage = client && new ThrottlerStorageRedisService(client as Redis);
    parts.imports = [
      ThrottlerModule.forRoot({ throttlers: [{ ttl: WINDOW_MS, limit: settings.limit }], storage }),
    ];
    parts.providers = [{ provide: APP_GUARD, useClass: ThrottlerGuard }];
  }
  @Module(parts)
  class AppModule {}
  const adapter = onFastify
    ? new FastifyAdapter({ trustProxy: TRUSTED })
    : new ExpressAdapter(expressApp(settings));
  const app = await NestFactory.create<INestApplication<Server>>(AppModule, adapter, { logger: ['error'] });
  if (isDeferredBaseline(settings)) app.use(defer);
  await app.listen(0, '127.0.0.1');
  if (settings.library === 'weirgate') watch(app.get(RateLimiterService).limiter, settings);
  return app.getHttpServer();
}

export async function setUp(settings: ServerSettings): Promise<Steps> {
  const server = await (settings.framework === 'express' ? expressServer : nestServer)(settings);
  // The load's connections stay open while other servers have their turns.
  server.keepAliveTimeout = server.headersTimeout = 0;
  return {
    status() {
      const { user, system } = process.cpuUsage();
      return { port: (server.address() as AddressInfo).port, cpuMicros: user + system };
    },
  };
}
