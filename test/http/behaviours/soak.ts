import { createHook } from 'node:async_hooks';
import { Agent } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { engineOf } from '@weirgate/core/internal';
import { open, STORES, until, withApi, type Start } from '../harness';

const CAP = 3;

/** Follows the timers that are started from here on by the HTTP layer or by a slot queue. */
function trackTimers() {
  const pending = new Set<number>();
  let started = 0;
  const hook = createHook({
    init(id, type) {
      if (type !== 'Timeout') return;
      const caller = /packages\/\S+/.exec(new Error().stack!)?.[0] ?? '';
      if (!/src\/(http\/|limiter\/slots\/queues)/.test(caller)) return;
      pending.add(id);
      started++;
    },
    destroy: (id) => void pending.delete(id),
  }).enable();
  return { pending, started: () => started, stop: () => hook.disable() };
}

export function soak(start: Start) {
  test.each(STORES)(
    'requests aborted at random points leak no slot, timer or listener on %s',
    async (store) => {
      const ms = fc.nat(12);
      const visits = fc.sample(
        fc.record({
          authMs: ms,
          identifyMs: ms,
          workMs: ms,
          throws: fc.boolean(),
          abortMs: fc.option(fc.nat(60), { freq: 3 }),
        }),
        { seed: 7, numRuns: 96 },
      );
      const visitOf = ({ headers }) => visits[headers['x-visit']];
      let running = 0;
      let most = 0;
      const app = await start(
        {
          policies: {
            shed: { algorithm: 'adaptive', floor: 500 },
            slots: { algorithm: 'concurrency', limit: CAP, maxWait: '1m', lease: '1h', by: 'user' },
            paced: { algorithm: 'leaky-bucket', limit: 5000, window: '1s', maxWait: '1m', by: 'user' },
            failures: { limit: 1000, window: '1h', count: 'failures', by: 'user' },
          },
          edge: 'shed',
          authenticate: (request) => sleep(visitOf(request).authMs),
          identify: (request) => sleep(visitOf(request).identifyMs, { user: 'ann' }),
          app: [
            {
              route: 'GET /',
              limit: ['slots', 'paced', 'failures'],
              async handle(request) {
                most = Math.max(most, ++running);
                await sleep(visitOf(request).workMs);
                running--;
                if (visitOf(request).throws) throw new Error('broken');
              },
            },
          ],
        },
        store,
      );
      const responses: any[] = [];
      app.server.on('request', (_, response) => responses.push(response));
      const timers = trackTimers();
      const queue = [...visits.keys()];
      const client = async () => {
        for (let index; (index = queue.pop()) !== undefined;) {
          const { abortMs, throws } = visits[index];
          const { reply, abort } = app.open('GET /', { 'x-visit': `${index}` });
          if (abortMs !== null) await sleep(abortMs).then(abort);
          else expect((await reply).status).toBe(throws ? 500 : 200);
        }
      };
      try {
        await Promise.all(Array.from({ length: 12 }, client));
        await until(() => responses.every((response) => response.destroyed));
        const engine = engineOf(app.limiter);
        await until(() => engine.status().slots.every(({ inFlight }) => inFlight === 0));
        await until(async () => (await app.remaining('slots', { user: 'ann' })) === CAP);
        await until(() => timers.pending.size === 0);
      } finally {
        timers.stop();
      }
      expect(timers.started()).toBeGreaterThan(0);
      expect(most).toBeLessThanOrEqual(CAP);
      expect(
        responses.flatMap((response) => response.listeners('close')).filter(({ name }) => name === 'fire'),
      ).toEqual([]);
    },
  );

  test('a plain limit adds no listener, and slots leave none on a connection that is kept alive', async () => {
    async function listenersUnder(policy: object, defaults?: string) {
      const counts: number[][] = [];
      const handle = (_, response) =>
        void counts.push([response, response.socket].map((each) => each.listenerCount('close')));
      const app = await start(
        withApi({ limit: 100, ...policy }, { defaults, app: [{ route: 'GET /', handle }] }),
      );
      const to = { ...app.to, agent: new Agent({ keepAlive: true, maxSockets: 1 }) };
      for (let count = 0; count < 3; count++) await open(to).reply;
      return counts.at(-1)!;
    }
    const [onResponse, onSocket] = await listenersUnder({});
    expect(await listenersUnder({}, 'api')).toEqual([onResponse, onSocket]);
    expect(
      await listenersUnder({ algorithm: 'concurrency', window: undefined, maxWait: '1s' }, 'api'),
    ).toEqual([onResponse + 1, onSocket]);
  });
}
