import { setTimeout as sleep } from 'node:timers/promises';
import express from 'express';
import { logIn, type Credentials } from './accounts';
import { createLimits } from './limits';

const ITEMS = ['dam', 'lock', 'sluice', 'spillway', 'weir'];

export function createApp() {
  const limit = createLimits();
  const app = express().disable('x-powered-by');

  // Health checks are exempt by default.
  app.use(limit('edge'));
  app.get('/healthz', (_request, response) => response.json({ status: 'ok' }));

  // Policies named together are one decision: all are charged, or none is.
  app.post('/login', express.json(), limit(['login-address', 'login-account']), (request, response) => {
    const token = logIn(request.body as Credentials | undefined);
    if (token) response.json({ token });
    else response.status(401).json({ message: 'Wrong email or password' });
  });
  app.post('/exports', limit(['api', 'exports']), async (_request, response) => {
    await sleep(500); // Stands for slow work.
    response.type('csv').send(ITEMS.join('\n'));
  });

  // Every route below spends from the caller's plan.
  app.use(limit('api'));
  app.get('/items', (_request, response) => response.json(ITEMS));
  app.get('/search', ({ query: { q } }, response) => {
    response.json(ITEMS.filter((item) => typeof q !== 'string' || item.includes(q)));
  });

  return { app, limiter: limit.limiter };
}
