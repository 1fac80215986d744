import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { createApp } from './app';
import { printWelcome } from './welcome';

const SHUTDOWN_GRACE_MS = 10_000;

async function main() {
  const { PORT, HOST, NODE_ENV } = process.env;
  const { app, limiter } = createApp();
  // A wrong Redis password stops start-up here. A Redis that is only down does not.
  await limiter.ready();

  const server = app.listen(
    Number(PORT || 3000),
    HOST || (NODE_ENV === 'production' ? '0.0.0.0' : '127.0.0.1'),
  );
  await once(server, 'listening');
  const stopAsked = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
  printWelcome((server.address() as AddressInfo).port);

  // Requests in flight finish first, so that they give back their slots.
  await stopAsked;
  setInterval(() => server.closeIdleConnections(), 100).unref();
  setTimeout(() => server.closeAllConnections(), SHUTDOWN_GRACE_MS).unref();
  await once(server.close(), 'close');
  await limiter.close();
}

main().catch((error: unknown) => {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
});
