import { setTimeout as sleep } from 'node:timers/promises';
import {
  Body,
  Controller,
  Get,
  HttpCode,
  Post,
  Query,
  StreamableFile,
  UnauthorizedException,
} from '@nestjs/common';
import { RateLimit } from 'weirgate/nestjs';
import { logIn, type Credentials } from './accounts';

const ITEMS = ['dam', 'lock', 'sluice', 'spillway', 'weir'];

@Controller()
export class AppController {
  // Health checks are exempt by default.
  @Get('healthz')
  health() {
    return { status: 'ok' };
  }

  @Post('login')
  @HttpCode(200)
  @RateLimit(['login-address', 'login-account'], { replaceDefaults: true })
  login(@Body() credentials?: Credentials) {
    const token = logIn(credentials);
    if (!token) throw new UnauthorizedException('Wrong email or password');
    return { token };
  }

  // With no decorator, a route spends 1 from the module's `defaults`.
  @Get('items')
  items() {
    return ITEMS;
  }

  @Get('search')
  @RateLimit({ cost: 5 })
  search(@Query('q') q: unknown) {
    return ITEMS.filter((item) => typeof q !== 'string' || item.includes(q));
  }

  // One decision: an export that finds no free slot spends nothing from the plan.
  @Post('exports')
  @HttpCode(200)
  @RateLimit({ cost: 20 })
  @RateLimit('exports')
  async export() {
    await sleep(500); // Stands for slow work.
    return new StreamableFile(Buffer.from(ITEMS.join('\n')), { type: 'text/csv' });
  }
}
