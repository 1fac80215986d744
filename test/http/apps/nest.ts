import 'reflect-metadata';
import * as nest from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { RateLimit, RateLimiterService, RateLimitModule } from '@weirgate/nestjs';
import { CORS_ORIGIN, type Platform, type RouteSpec } from './types';

const VERBS = { GET: nest.Get, POST: nest.Post };

function controllerFor({ route, limit, cost, priority, handle }: RouteSpec) {
  const [method, path] = route.split(' ');
  const own = limit ? [RateLimit(limit, { cost, priority })] : [];

  @nest.Controller()
  class RouteController {
    @nest.applyDecorators(VERBS[method](path), ...own)
    async answer(@nest.Req() request: any, @nest.Res({ passthrough: true }) response: any) {
      response.status((await handle?.(request, response.raw ?? response)) ?? 200);
      return { route };
    }
  }
  return RouteController;
}

/** `createAdapter` takes the framework's own proxy setting. */
export const nestPlatform = (createAdapter: (trust: unknown) => any): Platform => ({
  async build({ app: routes, authenticate, frameworkTrust, errorStatus = 500, ...options }, errors) {
    @nest.Module({ imports: [RateLimitModule.forRoot(options)], controllers: routes.map(controllerFor) })
    class AppModule {}

    const app = await NestFactory.create(AppModule, createAdapter(frameworkTrust), {
      logger: false,
      abortOnError: false,
    });
    app.enableCors({ origin: CORS_ORIGIN, preflightContinue: true });
    app.useGlobalGuards({
      async canActivate(context) {
        await authenticate?.(context.switchToHttp().getRequest());
        return true;
      },
    });
    app.useGlobalFilters({
      catch(error, host) {
        const notFound = error instanceof nest.NotFoundException;
        if (!notFound) errors.push(error);
        const response = host.switchToHttp().getResponse();
        response.status(notFound ? 404 : errorStatus).send({ failed: true });
      },
    });
    await app.init();
    await app.getHttpAdapter().getInstance().ready?.();
    return {
      server: app.getHttpServer(),
      limiter: app.get(RateLimiterService).limiter,
      close: () => app.close(),
    };
  },
});
