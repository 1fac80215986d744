import { Module } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { RateLimitModule } from 'weirgate/nestjs';
import { AppController } from './app.controller';
import { limitOptions } from './limits';
import { UserGuard } from './user.guard';

@Module({
  imports: [RateLimitModule.forRootAsync({ useFactory: limitOptions })],
  controllers: [AppController],
  providers: [{ provide: APP_GUARD, useClass: UserGuard }],
})
export class AppModule {}
