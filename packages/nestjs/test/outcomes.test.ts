import { Readable } from 'node:stream';
import { Catch, Controller, Get, Query, Sse, UseFilters, UseGuards, UseInterceptors } from '@nestjs/common';
import { RateLimit } from '@weirgate/nestjs';
import { catchError, NEVER, of, startWith } from 'rxjs';
import { AuthGuard, createLatch, perMinute, PLATFORMS, startApp, until } from './app';

@Catch()
class AlwaysOk {
  catch(_error, host) {
    host.switchToHttp().getResponse().status(200).send({ ok: false });
  }
}
const swallowErrors = { intercept: (_context, next) => next.handle().pipe(catchError(() => of('sorry'))) };

function checkPassword(password) {
  if (password !== 'right') throw new Error('wrong password');
}

describe.each(PLATFORMS)('on %s', (platform) => {
  const latch = createLatch();
  const failures = () => RateLimit(perMinute(2, { count: 'failures' }));

  @Controller()
  class Things {
    @Get('filter') @failures() @UseFilters(AlwaysOk) filter(@Query('password') password) {
      checkPassword(password);
    }
    @Get('interceptor') @UseInterceptors(swallowErrors) @failures() interceptor(@Query('password') password) {
      checkPassword(password);
    }
    @Get('guard') @failures() @UseFilters(AlwaysOk) @UseGuards(AuthGuard) guard() {}
    @Get('throws') @RateLimit('slots') throws() {
      throw new Error('broken');
    }
    @Get('guarded') @RateLimit('slots') @UseGuards(AuthGuard) guarded() {}
    @Get('slow') @RateLimit('slots') slow() {
      return latch.wait();
    }
    @Sse('events') @RateLimit('slots') events() {
      return NEVER.pipe(startWith({ data: 'hello' }));
    }
  }

  async function start() {
    const policies = { slots: { algorithm: 'concurrency', limit: 1, lease: '1h' } };
    const started = await startApp({ platform, controllers: [Things], options: { policies } });
    return {
      ...started,
      isFree: async () => (await started.limiter().peek('slots', { ip: '127.0.0.1' })).allowed,
    };
  }

  it.each(['filter', 'interceptor', 'guard'])(
    'counts an error as a failure though the app answers 200 (%s)',
    async (path) => {
      const { statuses } = await start();
      expect(await statuses(`/${path}?password=right`, 3, { user: 'a' })).toEqual([200, 200, 200]);
      expect(await statuses(`/${path}?password=wrong`, 3)).toEqual([200, 200, 429]);
    },
  );

  it('leaves the response to an onRefused whose answer starts later', async () => {
    function onRefused(_request, response) {
      const page = Readable.from(['solve ', 'this']);
      if (platform === 'fastify') response.send(page);
      else page.pipe(response);
    }
    const options = { policies: { slots: perMinute(0) }, onRefused };
    const { send } = await startApp({ platform, controllers: [Things], options });
    expect(await send('/throws')).toMatchObject({ status: 429, text: 'solve this' });
  });

  it('frees a slot when the handler or a guard throws', async () => {
    const { statuses } = await start();
    expect(await statuses('/throws', 2)).toEqual([500, 500]);
    expect(await statuses('/guarded', 2)).toEqual([401, 401]);
  });

  it('holds the slot of a client that left until the handler is done', async () => {
    const { app, url, statuses, isFree } = await start();
    const closed = new Promise((resolve) =>
      app.getHttpServer().once('request', (_request, response) => response.on('close', resolve)),
    );
    const client = new AbortController();
    const sent = fetch(`${url}/slow`, client).catch(() => 'left');
    await until(() => latch.waiting.length === 1);
    client.abort();
    await Promise.all([sent, closed]);
    expect(await statuses('/throws', 1)).toEqual([429]);
    latch.open();
    await until(isFree);
  });

  it("frees an event stream's slot when its client leaves", async () => {
    const { url, isFree } = await start();
    const client = new AbortController();
    const response = await fetch(`${url}/events`, client);
    expect([response.headers.get('ratelimit'), await isFree()]).toEqual([
      expect.stringContaining('"slots";r=0'),
      false,
    ]);
    client.abort();
    await until(isFree);
  });
});
