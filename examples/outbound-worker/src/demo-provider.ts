// Stands in for someone else's API, which allows 20 calls a second.
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import express from 'express';
import { rateLimit } from 'weirgate/express';

export async function startDemoProvider() {
  const counts = { requests: 0, accepted: 0 };
  const app = express();
  app.use((_request, _response, next) => {
    counts.requests++;
    next();
  });
  app.post('/invoices', rateLimit({ limit: 20, window: '1s' }), (_request, response) => {
    counts.accepted++;
    response.sendStatus(201);
  });

  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  return { url, counts, stop: () => server.close().closeAllConnections() };
}
