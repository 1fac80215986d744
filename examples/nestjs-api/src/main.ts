import type { AddressInfo } from 'node:net';
import { NestFactory } from '@nestjs/core';
import type { NestExpressApplication } from '@nestjs/platform-express';
import { watchConfig } from 'weirgate/config';
import { RateLimiterService } from 'weirgate/nestjs';
import { AppModule } from './app.module';
import { limitsFile } from './limits';
import { printWelcome } from './welcome';

async function main() {
  const { PORT, HOST, NODE_ENV } = process.env;
  const app = await NestFactory.create<NestExpressApplication>(AppModule);
  app.disable('x-powered-by');
  // On a signal, requests in flight finish and then the module closes the limiter.
  app.enableShutdownHooks();

  const { limiter } = app.get(RateLimiterService);
  watchConfig(limitsFile(), limiter);
  // A wrong Redis password stops start-up here. A Redis that is only down does not.
  await limiter.ready();

  const server = await app.listen(
    Number(PORT || 3000),
    HOST || (NODE_ENV === 'production' ? '0.0.0.0' : '127.0.0.1'),
  );
  printWelcome((server.address() as AddressInfo).port);
}

main().catch((error: unknown) => {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
});
