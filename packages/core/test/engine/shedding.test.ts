import { AsyncLocalStorage } from 'node:async_hooks';
import { createLimiter, memoryStore } from '@weirgate/core';
import { engineOf } from '@weirgate/core/internal';

beforeEach(() => jest.useFakeTimers());
afterEach(() => {
  jest.restoreAllMocks();
  jest.useRealTimers();
});

const adaptive = (options?) => ({ load: { algorithm: 'adaptive', limit: 10, ...options } });
const pass = (ms) => jest.advanceTimersByTimeAsync(ms);

function open(policies, store = memoryStore()) {
  const warn = jest.fn();
  const limiter = createLimiter({ store, policies, logger: { info() {}, warn, error() {} } });
  return {
    limiter,
    warn,
    ask: (options?) => limiter.consume('load', 'k', options),
    look: (options?) => limiter.peek('load', 'k', options),
    status: () => engineOf(limiter).status().slots[0],
  };
}

test('slots are held until the turn of their release ends, and a peek takes none', async () => {
  const { ask, look, status } = open(adaptive());
  const held = await ask({ cost: 8 });
  expect(await ask()).toMatchObject({ reason: 'overloaded', retryAfterMs: 1000, degraded: false });
  expect(await look({ priority: 'high' })).toMatchObject({ allowed: true, remaining: 2 });
  void held.release();
  void held.refund();
  expect(status().inFlight).toBe(8);
  await pass(1);
  expect(status().inFlight).toBe(0);
});

test('a shed request pays no other limit, and one refused by another holds no slot', async () => {
  const { limiter, ask, status } = open({ ...adaptive(), rate: { limit: 1, window: '1h' } });
  const both = (key) => limiter.consumeAll(['load', 'rate'].map((policy) => ({ policy, key })));
  await both('a');
  expect([(await both('a')).reason, status().inFlight]).toEqual(['rate', 1]);
  await ask({ cost: 7 });
  expect((await both('b')).reason).toBe('overloaded');
  expect((await limiter.peek('rate', 'b')).remaining).toBe(1);
});

test('an abandoned slot is taken back after 30 s, once', async () => {
  const { ask, status } = open(adaptive());
  const [gone] = [await ask(), await ask()];
  gone.abandon();
  await pass(29_000);
  expect(status().inFlight).toBe(2);
  await pass(2000);
  await gone.release();
  expect(status().inFlight).toBe(1);
});

test('load() sheds all but critical requests, and the limit recovers by itself', async () => {
  let depth = 3;
  const { look, status } = open(adaptive({ load: () => depth }));
  await look();
  await pass(1000);
  expect(status().adaptiveLimit).toBe(4);
  expect((await look({ priority: 'high' })).reason).toBe('overloaded');
  expect((await look({ priority: 'critical' })).allowed).toBe(true);
  depth = 0;
  await pass(2000);
  expect(await look({ priority: 'low' })).toMatchObject({ allowed: true, remaining: 5 });
});

test('a late event loop is overload', async () => {
  const { look, status } = open(adaptive({ maxEventLoopDelay: '50ms' }));
  await look();
  await pass(500);
  expect(status().adaptiveLimit).toBe(10);
  jest.spyOn(performance, 'now').mockReturnValue(performance.now() + 300);
  await pass(100);
  expect(status().adaptiveLimit).toBe(5);
});

test('in shadow it refuses nobody, and a slot taken before a switch is still freed', async () => {
  const { limiter, ask, status } = open(adaptive());
  const held = await ask({ cost: 8 });
  await limiter.setMode('load', 'shadow');
  expect(await ask()).toMatchObject({ allowed: true, limits: [{ reason: 'overloaded' }] });
  await limiter.setMode('load', 'off');
  await Promise.all([held.release(), pass(1)]);
  expect(status().inFlight).toBe(0);
});

describe('what can never fit', () => {
  test('a limit of 0 refuses everything', async () => {
    const { ask } = open(adaptive({ limit: 0 }));
    expect((await ask()).reason).toBe('too-costly');
  });

  test('a cost above the limit runs alone, and one above the ceiling never', async () => {
    const { ask } = open(adaptive({ ceiling: 20 }));
    expect((await ask({ cost: 21 })).reason).toBe('too-costly');
    expect((await ask({ cost: 20 })).allowed).toBe(true);
    expect((await ask()).reason).toBe('overloaded');
  });
});

describe('a load() that gives no number', () => {
  test.each([
    ['throws', () => JSON.parse('')],
    ['gives NaN', () => NaN],
    ['returns nothing', () => undefined],
    ['rejects', () => Promise.reject(new Error('no queue'))],
  ])('is ignored with one warning when it %s', async (_, load) => {
    const { look, warn, status } = open(adaptive({ load }));
    await look();
    await pass(1000);
    expect(warn.mock.calls.map(([{ code }]) => code)).toEqual(['WEIRGATE_LOAD_FAILED']);
    expect(status().adaptiveLimit).toBe(10);
  });
});

describe('a shared limit', () => {
  async function share(...own) {
    const store = memoryStore();
    const fleet = own.map((options) => open(adaptive({ shared: true, ...options }), store));
    for (const { look } of fleet) await look();
    await pass(2000);
    return fleet.map(({ status }) => status().adaptiveLimit);
  }

  test("moves halfway to the fleet's mean", async () => {
    // By the second round each has heard the other. In between, an idle one returns to where it started.
    expect(await share({ limit: 20 }, { limit: 100 })).toEqual([40, 80]);
    expect(await share({ limit: 20, shared: false }, { limit: 100 })).toEqual([20, 100]);
  });

  test("stays within this instance's own bounds", async () => {
    expect(await share({ limit: 20, ceiling: 25 }, { limit: 100, floor: 90 })).toEqual([25, 90]);
  });
});

describe('the timer', () => {
  test("runs outside any request's context", async () => {
    jest.useRealTimers();
    const request = new AsyncLocalStorage();
    let report;
    const seen = new Promise((resolve) => (report = resolve));
    const { limiter, look } = open(adaptive({ load: () => (report(request.getStore()), 0) }));
    await request.run('the first request', look);
    expect(await seen).toBeUndefined();
    await limiter.close();
  });

  test.each([
    ['removed', (limiter) => limiter.update({})],
    ['made another kind', (limiter) => limiter.update({ load: { limit: 1, window: '1s' } })],
    ['switched off', (limiter) => limiter.setMode('load', 'off')],
    ['closed', (limiter) => limiter.close()],
  ])('leaves load() alone once the policy is %s', async (_, end) => {
    const load = jest.fn(() => 0);
    const { limiter, look } = open(adaptive({ load }));
    await look();
    await pass(100);
    await end(limiter);
    await pass(1000);
    expect(load).toHaveBeenCalledTimes(1);
  });

  test('is not started by a call after close', async () => {
    const { limiter, look } = open(adaptive());
    await limiter.close();
    const timers = jest.getTimerCount();
    await look();
    expect(jest.getTimerCount()).toBe(timers);
  });

  test('follows an update without waiting for a request', async () => {
    const { limiter, look, status } = open(adaptive());
    await look();
    limiter.update(adaptive({ limit: 5, ceiling: 5 }));
    await pass(100);
    expect(status().adaptiveLimit).toBe(5);
  });
});
