import { createLimiter, memoryStore } from '@weirgate/core';

const withPolicy = (policy) => () => createLimiter({ policies: { api: policy } });
const ok = { limit: 5, window: '1m' };

test.each([
  [{ ...ok, window: 60_000 }, /policies\.api\.window: 60000 has no unit.*'60000ms'/],
  [{ ...ok, window: '60000' }, /policies\.api\.window: "60000" has no unit/],
  [{ ...ok, window: '1M' }, /window: "1M" is ambiguous/],
  [{ ...ok, window: '1 month' }, /window: .*'calendar-month'/],
  [{ ...ok, window: 'soon' }, /window: expected a duration such as/],
  [{ ...ok, window: '0s' }, /window: expected at least 1ms/],
  [{ limit: 5 }, /policies\.api\.window: this option is required/],
  [{ window: '1m' }, /policies\.api\.limit: this option is required/],
  [{ limt: 5, window: '1m' }, /policies\.api\.limt: unknown option\. Did you mean "limit"\?/],
  [{ max: 5, windowMs: 1000 }, /policies\.api\.max: unknown option\. Use "limit"/],
  [{ ...ok, limit: -1 }, /limit: expected a whole number/],
  [{ ...ok, limit: 1.5 }, /limit: expected a whole number/],
  [{ ...ok, limit: '' }, /limit: expected a whole number/],
  [{ ...ok, limit: NaN }, /limit: expected a whole number/],
  [{ ...ok, limit: '1,000' }, /limit: expected a whole number/],
  [{ ...ok, algorithm: 'bucket' }, /algorithm: expected one of 'token-bucket'/],
  [{ ...ok, by: ['user', 'email'] }, /policies\.api\.by\.1: expected one of 'ip'/],
  [{ ...ok, by: [] }, /policies\.api\.by: the list is empty/],
  [{ ...ok, algorithm: 'sliding-log', capacity: 3 }, /capacity: only a token bucket/],
  [
    { ...ok, algorithm: 'sliding-log', window: 'calendar-day' },
    /window: 'calendar-day' needs algorithm: 'fixed-window'/,
  ],
  [{ algorithm: 'sliding-log', limit: 2e6, window: '1d' }, /limit: a sliding log holds at most/],
  [{ ...ok, maxWait: '1s' }, /maxWait: 'token-bucket' has no such option/],
  [{ ...ok, algorithm: 'concurrency' }, /window: 'concurrency' counts requests in flight/],
  [{ ...ok, plans: { pro: { limit: 9 } } }, /policies\.api\.by: plans need to know who/],
  [{ by: 'user', window: '1m', plans: { pro: { limit: 9 } } }, /defaultPlan: name the plan.*pro/],
  [{ ...ok, by: 'user', plans: { pro: {} }, defaultPlan: 'pr' }, /defaultPlan: .*Did you mean "pro"/],
  [
    { ...ok, by: 'user', plans: { pro: { limit: 'x' } } },
    /policies\.api\.plans\.pro\.limit: expected a whole number/,
  ],
  [{ ...ok, by: 'user', plans: { pro: { limt: 1 } } }, /plans\.pro\.limt: unknown option/],
  [{ ...ok, lockout: { base: '1m', max: '1s' } }, /lockout: "max" is below "base"/],
  [{ ...ok, lockout: {} }, /lockout\.base: this option is required/],
  [{ ...ok, warnAt: 80 }, /warnAt: expected a share/],
  [{ ...ok, isFailure: () => true }, /isFailure: .*count: 'failures'/],
  [{ algorithm: 'adaptive', floor: 9, ceiling: 3 }, /floor: it is above the ceiling/],
  [undefined, /policies\.api: expected an object/],
])('%j stops start-up with its path and the fix', (policy, message) => {
  expect(withPolicy(policy)).toThrow(message);
});

test.each([
  [{}, /policies: this option is required/],
  [{ policies: [ok] }, /policies: expected an object of policies by name/],
  [{ policies: { api: ok, API: ok } }, /policies\.API: there is already a policy named "api"/],
  [{ policies: { 'a\r\nb': ok } }, /printable ASCII/],
  [{ policies: {}, store: 'redis://127.0.0.1' }, /store: expected memoryStore\(\), redisStore/],
  [{ policies: {}, instance: 2 }, /instance: unknown option\. Did you mean "instances"/],
])('the options %j are refused', (options, message) => {
  expect(() => createLimiter(options)).toThrow(message);
});

test('a store given as a secret-bearing URL is refused without repeating it', () => {
  expect(() => createLimiter({ policies: {}, store: 'redis://:hunter2@127.0.0.1' })).toThrow(
    /^(?!.*hunter2)/,
  );
  expect(() => memoryStore({ maxKeys: 0 })).toThrow('memoryStore.maxKeys');
});

test.each([
  ['500ms', 500],
  ['10 s', 10_000],
  [' 1 minute ', 60_000],
  ['1H', 3_600_000],
  ['1.5h', 5_400_000],
  ['30d', 2_592_000_000],
])('the window %j and a limit from the environment are read', async (window, windowMs) => {
  const { limits } = await withPolicy({ limit: ' 100', window })().consume('api', 'k');
  expect(limits[0]).toMatchObject({ limit: 100, windowMs });
});

test('a mistaken call names its cause', async () => {
  const limiter = withPolicy(ok)();
  await expect(limiter.consume('apu', 'k')).rejects.toThrow('There is no policy "apu". Did you mean "api"?');
  for (const key of [
    '',
    undefined,
    {},
    { user: {} },
    { user: 1, tenant: 2 },
    { ip: 'junk' },
    { user: [1] },
  ]) {
    await expect(limiter.consume('api', key)).rejects.toThrow('WEIRGATE_BAD_KEY');
  }
  await expect(limiter.consume('api', 'k', 5)).rejects.toThrow('{ cost: 5 }');
  await expect(limiter.consume('api', 'k', { priority: 'top' })).rejects.toThrow("'critical'");
  await expect(limiter.consumeAll({ policy: 'api', key: 'k' })).rejects.toThrow('a list');
  await expect(limiter.block('api', 'k', 600)).rejects.toThrow('has no unit');
  expect(() => limiter.on('refuse', () => {})).toThrow('Did you mean "refused"');
});

test('update keeps what was spent, and a bad one changes nothing', async () => {
  const limiter = withPolicy({ limit: 5, window: '1d' })();
  await limiter.consume('api', 'k', { cost: 4 });
  expect(() => limiter.update({ api: { limit: 9, window: '1d' }, bad: {} })).toThrow('policies.bad');
  expect((await limiter.peek('api', 'k')).remaining).toBe(1);
  limiter.update({ api: { limit: 9, window: '1d' } });
  expect((await limiter.peek('api', 'k')).remaining).toBe(5);
});

test('a listener that throws or rejects harms no decision, and is reported once', async () => {
  const logger = { info: jest.fn(), warn: jest.fn(), error: jest.fn() };
  const limiter = createLimiter({ policies: { api: { limit: 1, window: '1d' } }, logger });
  const refusals = [];
  limiter.on('allowed', () => Promise.reject(new Error('later')));
  limiter.on('refused', () => {
    throw new Error('now');
  });
  const stop = limiter.on('refused', (event) => refusals.push(event));
  const consume = () => limiter.consume('api', { user: 7 }, { route: 'GET /' });
  expect([await consume(), await consume()].map((decision) => decision.allowed)).toEqual([true, false]);
  stop();
  await consume();
  expect(refusals).toMatchObject([
    { policy: 'api', reason: 'rate', route: 'GET /', key: { kind: 'user', id: '7' } },
  ]);
  expect(logger.warn).toHaveBeenCalledTimes(2);
});

test('the default store says once, in production, that it counts per process', () => {
  const logger = { info: jest.fn(), warn: jest.fn(), error: jest.fn() };
  const environment = jest.replaceProperty(process.env, 'NODE_ENV', 'production');
  createLimiter({ policies: {}, logger, store: memoryStore() });
  expect(logger.warn).not.toHaveBeenCalled();
  createLimiter({ policies: {}, logger });
  createLimiter({ policies: {}, logger });
  environment.restore();
  expect(logger.warn.mock.calls).toEqual([[{ code: 'WEIRGATE_MEMORY_STORE' }, expect.any(String)]]);
});
