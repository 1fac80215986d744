import { createPacedFetch, createPacer } from '@weirgate/client';

test.each([
  [{ name: undefined }, "name: expected the provider's name"],
  [{ limit: 5 }, 'window: "limit" needs a window'],
  [{ window: '1s' }, 'limit: it is required'],
  [{ limit: 0, window: '1s' }, 'limit: expected a whole number from 1'],
  [{ limit: 5, window: 1000 }, 'window: 1000 has no unit'],
  [{ followHeaders: false }, 'nothing else to pace by'],
  [{ concurency: 5 }, 'Did you mean "concurrency"?'],
  [{ minTime: 10 }, 'Use "limit" and "window"'],
  [{ retry: { base: 100 } }, 'retry.base: 100 has no unit'],
  [{ breaker: { treshold: 3 } }, 'breaker.treshold: unknown option. Did you mean "threshold"?'],
  [{ cost: -1 }, 'cost: expected a whole number'],
  [{ store: 'redis://127.0.0.1' }, 'store: '],
])('%j is refused at start-up', (options, message) => {
  expect(() => createPacedFetch({ name: 'provider', ...options } as never)).toThrow(message);
});

test.each([
  { limit: '100', window: '1 minute', concurrency: '4' },
  { limit: 1, window: '1y' },
  { limit: 1e9, window: '1ms' },
  { limit: 1e9, window: '30d' },
])('%j works', async (options) => {
  expect(await createPacer({ name: 'provider', ...options }).run(() => 'done')).toBe('done');
});

test.each([
  [{ cost: 1.5 }, 'WEIRGATE_BAD_COST'],
  [{ cost: NaN }, 'WEIRGATE_BAD_COST'],
  [{ cost: 11 }, 'WEIRGATE_TOO_COSTLY'],
  [{ credential: { token: 'secret' } }, 'WEIRGATE_BAD_KEY'],
])('a call with %j fails unsent', async (options, code) => {
  const work = jest.fn();
  const pacer = createPacer({ name: 'provider', limit: 10, window: '1s' });
  await expect(pacer.run(work, options as never)).rejects.toMatchObject({ code });
  expect(work).not.toHaveBeenCalled();
});
