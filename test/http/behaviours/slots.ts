import { once } from 'node:events';
import { connect } from 'node:net';
import { PassThrough, pipeline } from 'node:stream';
import { holding, STORES, until, withApi, type Start } from '../harness';

const capped = (handle: any, policy: object = {}) => ({
  policies: { slots: { algorithm: 'concurrency' as const, limit: 1, ...policy } },
  app: [
    { route: 'GET /', limit: 'slots', handle },
    { route: 'GET /quick', limit: 'slots' },
  ],
});

export function slots(start: Start) {
  /** Sends a request, and waits until the server has read it. */
  async function arrive(app: Awaited<ReturnType<Start>>, line?: string) {
    const arrived = new Promise<any>((resolve) =>
      app.server.once('request', (_, response) => resolve(response)),
    );
    const { reply, abort } = app.open(line);
    const response = await arrived;
    await new Promise(setImmediate);
    const leave = async () => {
      abort();
      await until(() => response.destroyed);
    };
    return { reply, leave };
  }

  describe.each(STORES)('on %s', (store) => {
    test.each(['ends the response', 'throws'])('the slot comes free when the handler %s', async (ending) => {
      const { held, handle } = holding();
      const app = await start(capped(handle), store);
      const first = app.send();
      await until(() => held.length === 1);
      expect(await app.send()).toMatchObject({
        status: 429,
        headers: { 'retry-after': '1', ratelimit: '"slots";r=0;t=1' },
        body: { reason: 'concurrency' },
      });
      if (ending === 'throws') held[0].fail(new Error('broken'));
      else held[0].finish();
      await first;
      expect(await app.statuses(2, 'GET /quick')).toEqual([200, 200]);
    });

    test.each(['ends', 'throws', 'outlives its lease'])(
      'after a hang-up the slot is held until the handler %s',
      async (ending) => {
        const { held, handle } = holding();
        const app = await start(capped(handle, { lease: '100ms' }), store);
        const { leave } = await arrive(app);
        await until(() => held.length === 1);
        await leave();
        expect(await app.status('GET /quick')).toBe(429);
        if (ending === 'ends') held[0].finish();
        else if (ending === 'throws') held[0].fail(new Error('broken'));
        await until(async () => {
          // Slower than real time, so a lease that was still being renewed would never run out.
          if (ending === 'outlives its lease') app.clock.advance(1);
          return (await app.remaining('slots')) === 1;
        });
        expect(await app.status('GET /quick')).toBe(200);
      },
    );

    test.each([
      ['pipe', (source, response) => source.pipe(response)],
      ['pipeline', (source, response) => pipeline(source, response, () => {})],
    ])('a download by %s frees its slot when the client hangs up', async (_, download) => {
      const { held, handle } = holding();
      const app = await start(capped(handle, { lease: '1h' }), store);
      const { leave } = await arrive(app);
      await until(() => held.length === 1);
      download(new PassThrough(), held[0].response);
      expect(await app.status('GET /quick')).toBe(429);
      await leave();
      await until(async () => (await app.remaining('slots')) === 1);
    });

    test('a hang-up between two piped streams frees the slot only when the second begins', async () => {
      const { held, handle } = holding();
      const app = await start(capped(handle, { lease: '1h' }), store);
      const { leave } = await arrive(app);
      await until(() => held.length === 1);
      const { response } = held[0];
      new PassThrough().end().pipe(response, { end: false });
      await once(response, 'unpipe');
      await leave();
      expect(await app.status('GET /quick')).toBe(429);
      new PassThrough().pipe(response);
      await until(async () => (await app.remaining('slots')) === 1);
    });

    test('a queued request gets the next slot, and one that leaves the queue runs no handler', async () => {
      const { held, handle } = holding();
      const app = await start(capped(handle, { maxWait: '20s' }), store);
      const first = app.send();
      await until(() => held.length === 1);
      await (await arrive(app)).leave();
      const { reply } = await arrive(app, 'GET /quick');
      held[0].finish();
      expect([(await first).status, (await reply).status, held.length]).toEqual([200, 200, 1]);
    });

    test('a leaky bucket makes requests wait their turn, and refuses past maxWait', async () => {
      const app = await start(
        withApi({ algorithm: 'leaky-bucket', limit: 20, window: '1s', maxWait: '100ms' }),
        store,
      );
      const sentMs = performance.now();
      const timed = async () => ({ status: await app.status(), ms: performance.now() - sentMs });
      const replies = await Promise.all([timed(), timed(), timed(), timed()]);
      const passed = replies.filter(({ status }) => status === 200);
      expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 200, 429]);
      expect(Math.max(...passed.map(({ ms }) => ms))).toBeGreaterThanOrEqual(98);
    });

    test("a leaky bucket's waiter that leaves runs no handler and frees its slots", async () => {
      const handle = jest.fn();
      const app = await start(
        {
          policies: {
            slots: { algorithm: 'concurrency', limit: 1 },
            paced: { algorithm: 'leaky-bucket', limit: 1, window: '1h', maxWait: '1h' },
          },
          edge: 'slots',
          app: [{ route: 'GET /', limit: 'paced', handle }],
        },
        store,
      );
      await app.send();
      const booked = new Promise((resolve) =>
        app.limiter.on('allowed', ({ policy }) => policy === 'paced' && resolve(0)),
      );
      const { leave } = await arrive(app);
      await booked;
      await leave();
      await until(async () => (await app.remaining('slots')) === 1);
      expect(handle).toHaveBeenCalledTimes(1);
    });
  });

  test('a refusal by a later stage frees the slot', async () => {
    const app = await start({
      policies: { slots: { algorithm: 'concurrency', limit: 1 }, api: { limit: 1, window: '1m' } },
      edge: 'slots',
      defaults: 'api',
    });
    await app.statuses(2);
    expect((await app.send()).body.reason).toBe('rate');
  });

  test('a client that leaves while it is being identified runs no handler', async () => {
    const handle = jest.fn();
    const lookUps: (() => void)[] = [];
    const identify = () => new Promise<any>((resolve) => lookUps.push(() => resolve({ user: 'ann' })));
    const app = await start({ ...capped(handle, { by: 'user' }), identify });
    const { leave } = await arrive(app);
    await until(() => lookUps.length === 1);
    await leave();
    lookUps[0]();
    await app.send('GET /nope');
    expect([handle.mock.calls, await app.remaining('slots', { user: 'ann' })]).toEqual([[], 1]);
  });

  test('pipelined requests leave the queue when their connection closes', async () => {
    const { held, handle } = holding();
    const app = await start(capped(handle, { maxWait: '20s' }));
    let arrived = 0;
    app.server.on('request', () => arrived++);
    const socket = connect(app.to as any);
    socket.write('GET / HTTP/1.1\r\nHost: localhost\r\n\r\n'.repeat(20));
    await until(() => arrived === 20 && held.length === 1);
    socket.destroy();
    await until(() => held[0].response.destroyed);
    held[0].finish();
    expect([await app.status('GET /quick'), held.length]).toEqual([200, 1]);
  });
}
