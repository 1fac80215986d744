// A user's Nest app. It calls itself three times and prints what it saw.
import 'reflect-metadata';
import { Controller, Get, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { WeirgateError } from 'weirgate';
import { RateLimit, RateLimiterService, RateLimitModule } from 'weirgate/nestjs';

@Controller()
class AppController {
  constructor(readonly limiter: RateLimiterService) {}

  @Get()
  @RateLimit({ limit: 2, window: '1h' })
  read() {
    return 'ok';
  }
}

@Module({ imports: [RateLimitModule.forRoot({})], controllers: [AppController] })
class AppModule {}

// @ts-expect-error The types know the options.
export const wrong = () => RateLimit({ limit: 2, window: '1h', algorithm: 'guesswork' });

async function main() {
  const app = await NestFactory.create(AppModule, { logger: ['error'], forceCloseConnections: true });
  await app.listen(0, '127.0.0.1');
  const url = await app.getUrl();
  const statuses = [];
  for (let call = 0; call < 3; call++) statuses.push((await fetch(url)).status);

  let oneCore = false;
  try {
    await app.get(AppController).limiter.consume('no-such-policy', 'key');
  } catch (error) {
    oneCore = error instanceof WeirgateError;
  }
  console.log(JSON.stringify({ statuses, oneCore }));
  await app.close();
}

void main();
