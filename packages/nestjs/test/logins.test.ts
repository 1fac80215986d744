import { Controller, Post, Query, UnauthorizedException, UseGuards } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { RateLimit } from '@weirgate/nestjs';
import { AuthGuard, perMinute, PLATFORMS, startApp } from './app';

const failuresBy = (by) => RateLimit(perMinute(2, { count: 'failures', by }));
const byAccount = () => failuresBy(({ query }) => query.account.toLowerCase());

function check(password) {
  if (password !== 'right') throw new UnauthorizedException();
  return true;
}

describe.each(PLATFORMS)('a limit on failures with a key function, on %s', (platform) => {
  let guesses = 0;
  class PasswordGuard {
    async canActivate(context) {
      guesses++;
      return check(context.switchToHttp().getRequest().query.password);
    }
  }
  const namesAccount = {
    canActivate(context) {
      const { headers } = context.switchToHttp().getRequest();
      headers.account = headers['x-user'];
      return true;
    },
  };

  @Controller()
  class Logins {
    @Post('guard') @byAccount() @UseGuards(PasswordGuard) guard() {}
    @Post('handler') @byAccount() @UseGuards(AuthGuard) handler(@Query('password') password) {
      check(password);
    }
    @Post('throws') @failuresBy(({ user }) => user.id) @UseGuards(AuthGuard) throws() {
      check('wrong');
    }
    @Post('text') @failuresBy(async ({ user }) => `code:${user?.id}`) @UseGuards(AuthGuard) text() {
      check('wrong');
    }
    @Post('nested') @failuresBy(({ headers }) => headers.account) @UseGuards(namesAccount) nested() {
      check('wrong');
    }
  }
  const start = () => startApp({ platform, controllers: [Logins], options: {} });

  it('counts the passwords that a guard rejects, by account', async () => {
    const { send, statuses } = await start();
    expect(await statuses('POST /guard?account=ann&password=right', 3)).toEqual([201, 201, 201]);
    guesses = 0;
    await Promise.all(Array.from({ length: 20 }, () => send('POST /guard?account=Ann')));
    expect(guesses).toBe(2);
    expect(await statuses('POST /guard?account=ann&password=right', 1)).toEqual([429]);
    expect(await statuses('POST /guard?account=bob', 1)).toEqual([401]);
  });

  it('counts by address the attempts that name no account', async () => {
    const { statuses } = await start();
    expect(await statuses('POST /guard', 3)).toEqual([401, 401, 429]);
  });

  it('does so behind a global guard', async () => {
    @Controller()
    class Plain {
      @Post() @byAccount() post() {}
    }
    const providers = [{ provide: APP_GUARD, useClass: PasswordGuard }];
    const { statuses } = await startApp({ platform, controllers: [Plain], providers, options: {} });
    expect(await statuses('POST /?account=ann', 3)).toEqual([401, 401, 429]);
  });

  it('charges once when the guards let a wrong password through', async () => {
    const { statuses } = await start();
    expect(await statuses('POST /handler?account=ann', 3, { user: 'a' })).toEqual([401, 401, 429]);
  });

  it.each(['throws', 'text'])('waits for the guards if the function reads the user (%s)', async (path) => {
    const { statuses } = await start();
    expect(await statuses(`POST /${path}`, 3)).toEqual([401, 401, 401]);
    expect(await statuses(`POST /${path}`, 3, { user: 'a' })).toEqual([401, 401, 429]);
    expect(await statuses(`POST /${path}`, 1, { user: 'b' })).toEqual([401]);
  });

  it('moves the charge if a guard changes the key', async () => {
    const { statuses } = await start();
    expect(await statuses('POST /nested', 3, { user: 'a' })).toEqual([401, 401, 429]);
    expect(await statuses('POST /nested', 1, { user: 'b' })).toEqual([401]);
  });
});
