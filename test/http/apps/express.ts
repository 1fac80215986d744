import { createServer } from 'node:http';
import { createRateLimit } from '@weirgate/express';
import { CORS_ORIGIN, type Platform } from './types';

export const expressPlatform = (express: any): Platform => ({
  async build({ app: routes, authenticate, frameworkTrust, errorStatus = 500, ...options }, errors) {
    const limit = createRateLimit(options);
    const app = express();
    if (frameworkTrust !== undefined) app.set('trust proxy', frameworkTrust);
    app.use((_request, response, next) => {
      response.setHeader('Access-Control-Allow-Origin', CORS_ORIGIN);
      next();
    });
    if (options.edge) app.use(limit(options.edge));
    app.use(express.json());
    app.use((request, _response, next) => Promise.resolve(authenticate?.(request)).then(() => next(), next));
    if (options.defaults) app.use(limit());

    for (const { route, limit: policies, cost, priority, handle } of routes) {
      const [method, path] = route.split(' ');
      const own = policies ? [limit(policies, { cost, priority })] : [];
      app[method.toLowerCase()](path, ...own, (request, response, next) => {
        // A handler that throws at once throws into Express; one that rejects is passed on, as Express 4 needs.
        Promise.resolve(handle?.(request, response))
          .then((status) => response.status(status ?? 200).json({ route }))
          .catch(next);
      });
    }
    app.use((error, _request, response, _next) => {
      errors.push(error);
      response.status(errorStatus).json({ failed: true });
    });
    return { server: createServer(app), limiter: limit.limiter, close: () => limit.limiter.close() };
  },
});
