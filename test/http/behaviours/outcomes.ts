import { holding, STORES, until, type Start } from '../harness';

const checkPassword = ({ headers }) => Number(headers['x-answer']);
const answer = (status: number) => ({ 'x-answer': `${status}` });

const login = (policy: object, handle: any = checkPassword) => ({
  policies: {
    login: {
      algorithm: 'sliding-log' as const,
      limit: 5,
      window: '15m',
      count: 'failures' as const,
      ...policy,
    },
  },
  app: [{ route: 'POST /login', limit: 'login', handle }],
});

export function outcomes(start: Start) {
  describe.each(STORES)('on %s', (store) => {
    test('of 50 parallel wrong guesses at a limit of 5, exactly 5 reach the handler', async () => {
      const { held, handle } = holding();
      const app = await start(login({}, handle), store);
      let refused = 0;
      const guesses = Array.from(
        { length: 50 },
        async () => (await app.status('POST /login')) === 429 && refused++,
      );
      await until(() => refused + held.length === 50);
      expect(held).toHaveLength(5);
      for (const { finish } of held) finish(401);
      await Promise.all(guesses);
      expect(await app.status('POST /login')).toBe(429);
    });

    test('correct logins cost nothing, and a redirect is a failure', async () => {
      const app = await start(login({}), store);
      expect(await app.statuses(8, 'POST /login', answer(200))).toEqual(Array(8).fill(200));
      for (const status of [302, 401, 500]) await app.send('POST /login', answer(status));
      expect(await app.remaining('login')).toBe(2);
    });

    test("count: 'successes' gives back failures, and leaves the stage's other policies charged", async () => {
      const rate = { limit: 5, window: '1h' };
      const app = await start(
        {
          policies: { sent: { ...rate, count: 'successes' }, all: rate },
          app: [{ route: 'POST /', limit: ['sent', 'all'], handle: checkPassword }],
        },
        store,
      );
      for (const status of [400, 500, 201]) await app.send('POST /', answer(status));
      expect([await app.remaining('sent'), await app.remaining('all')]).toEqual([4, 2]);
    });

    test.each([
      ['failures', 200],
      ['successes', 500],
    ])('hanging up earns no refund of %s', async (count, status) => {
      const { held, handle } = holding();
      const app = await start(login({ count }, handle), store);
      const { abort } = app.open('POST /login');
      await until(() => held.length === 1);
      abort();
      await until(() => held[0].response.destroyed);
      held[0].finish(status);
      await app.send('GET /nope');
      expect(await app.remaining('login')).toBe(4);
    });
  });

  const broken = new Error('broken');
  const throwing = () => {
    throw broken;
  };
  test.each([
    ['throws', throwing],
    ['rejects', () => Promise.reject(broken)],
  ])('a handler that %s has failed, though the error handler answers 200', async (_, handle) => {
    const app = await start({ ...login({}, handle), errorStatus: 200 });
    expect(await app.statuses(6, 'POST /login')).toEqual([200, 200, 200, 200, 200, 429]);
  });

  test('isFailure says what a failure is', async () => {
    const app = await start(login({ isFailure: (_request, response) => response.statusCode === 200 }));
    for (const status of [200, 302, 401]) await app.send('POST /login', answer(status));
    expect(await app.remaining('login')).toBe(4);
  });

  test('an isFailure that throws leaves the charge, and warns once', async () => {
    const app = await start(login({ isFailure: throwing }));
    expect(await app.statuses(2, 'POST /login', answer(200))).toEqual([200, 200]);
    expect([await app.remaining('login'), app.warnings]).toEqual([3, ['WEIRGATE_IS_FAILURE_THREW']]);
  });
}
