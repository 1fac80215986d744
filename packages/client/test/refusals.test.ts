import { WaitError } from '@weirgate/client';
import {
  advance,
  finish,
  now,
  pacerOf,
  reply,
  scripted,
  sleep,
  times,
  useVirtualTime,
  virtualStore,
} from './virtual';

useVirtualTime();

const FAST = { limit: 1000, window: '1s' };
const OK = reply(200);
const retryAfter = (seconds: number) => reply(429, { 'Retry-After': String(seconds) });
const gaps = (starts: number[]) => starts.slice(1).map((atMs, index) => atMs - starts[index]);
const fixRandom = (value: number) => jest.spyOn(Math, 'random').mockReturnValue(value);

describe('retries', () => {
  test('wait as long as told, and keep their place in the queue', async () => {
    fixRandom(0);
    const pacer = pacerOf({ limit: 10, window: '1s' });
    const first = scripted(retryAfter(7), OK);
    const second = scripted(OK);
    expect(await finish(Promise.all([pacer.run(first.work), pacer.run(second.work)]))).toEqual([OK, OK]);
    expect([first.starts, second.starts]).toEqual([[0, 7000], [7102]]);
  });

  test.each([
    [0.999, [99, 199, 399, 499, 499]],
    [0.25, [25, 50, 100, 125, 125]],
  ])('otherwise back off by a random share (%d) of a doubling, capped time', async (random, expected) => {
    fixRandom(random);
    const pacer = pacerOf({ ...FAST, retry: { retries: 5, base: '100ms', max: '500ms' } });
    const { starts, work } = scripted(reply(503));
    expect(await finish(pacer.run(work, { idempotent: true }))).toEqual(reply(503));
    expect(gaps(starts)).toEqual(expected);
  });

  test('stop when the budget is spent, and new calls earn it back', async () => {
    const pacer = pacerOf({ ...FAST, retry: { reserve: 2, budget: 0.25 } });
    const attempts = async () => {
      const { starts, work } = scripted(reply(503));
      await finish(pacer.run(work, { idempotent: true }));
      return starts.length;
    };
    const counts = [];
    for (let call = 0; call < 6; call++) counts.push(await attempts());
    expect(counts).toEqual([3, 1, 1, 1, 2, 1]);
  });

  test.each([
    ['an error with a status and headers', { status: 429, headers: new Headers({ 'retry-after': '3' }) }],
    [
      'an error that carries a response',
      { response: { statusCode: 429, headers: { 'retry-after': ['3'] } } },
    ],
  ])('follow %s', async (_, fields) => {
    fixRandom(0);
    const work = jest.fn().mockRejectedValueOnce(Object.assign(new Error(), fields)).mockImplementation(now);
    expect(await finish(pacerOf(FAST).run(work))).toBe(3000);
  });

  test('follow what answerOf finds, and a throwing answerOf leaks no slot', async () => {
    fixRandom(0);
    const answerOf = ({ value }: any) => (value.throttled ? retryAfter(2) : undefined);
    const pacer = pacerOf({ ...FAST, concurrency: 1, answerOf });
    await expect(finish(pacer.run(() => null))).rejects.toThrow(TypeError);
    const { starts, work } = scripted({ throttled: true }, {});
    await finish(pacer.run(work));
    expect(gaps(starts)).toEqual([2000]);
  });

  test.each([
    ['data that happens to have a status', { status: 429 }],
    ['a 500', reply(500, { 'retry-after': '1' })],
    ['a 503 for work not marked idempotent', reply(503)],
  ])('are not made for %s', async (_, answer) => {
    const { starts, work } = scripted(answer);
    expect(await finish(pacerOf(FAST).run(work))).toBe(answer);
    expect(starts).toHaveLength(1);
  });

  test('can be aborted while backing off', async () => {
    fixRandom(0.9);
    const controller = new AbortController();
    const { starts, work } = scripted(reply(503));
    const call = pacerOf(FAST).run(work, { idempotent: true, signal: controller.signal });
    await advance(100);
    controller.abort('enough');
    await expect(call).rejects.toBe('enough');
    await advance(10_000);
    expect(starts).toEqual([0]);
  });
});

describe('the cooldown', () => {
  test.each([
    ['evenly spaced', {}],
    ['by bucket', { capacity: 50 }],
  ])('holds a fleet that is paced %s, which then returns spread out', async (_, pacing) => {
    let draws = 0;
    jest.spyOn(Math, 'random').mockImplementation(() => (++draws * 0.618) % 1);
    const store = virtualStore();
    const fleet = times(4, () => pacerOf({ limit: 100, window: '1s', store, retry: false, ...pacing }));
    const workers = fleet.map((pacer) => {
      const { starts, work } = scripted(OK);
      return { starts, done: Promise.all(times(60, () => pacer.run(work))) };
    });
    await advance(300);
    await finish(pacerOf({ ...FAST, store, retry: false }).run(() => retryAfter(10)));
    const refusedAtMs = now();
    await finish(Promise.all(workers.map(({ done }) => done)));

    const returns = workers.map(({ starts }) => starts.find((atMs) => atMs > refusedAtMs)! - refusedAtMs);
    expect(Math.min(...returns)).toBeGreaterThanOrEqual(10_000);
    expect(Math.max(...returns)).toBeLessThan(11_200);
    expect(Math.max(...returns) - Math.min(...returns)).toBeGreaterThan(200);
  });

  test('leaves other credentials alone', async () => {
    const pacer = pacerOf({ ...FAST, retry: false });
    await finish(pacer.run(() => retryAfter(60), { credential: 'a' }));
    expect(await finish(pacer.run(now, { credential: 'b' }))).toBe(0);
  });

  test('past maxWait, fails calls at once across the fleet and says how long was asked for', async () => {
    const store = virtualStore();
    const [first, second] = times(2, () => pacerOf({ limit: 10, window: '1s', maxWait: '1m', store }));
    const { starts, work } = scripted(retryAfter(3600), OK);
    const [refused, queued] = await finish(Promise.allSettled([first.run(work), first.run(work)]));
    expect(now()).toBe(0);
    expect((refused as any).reason).toBeInstanceOf(WaitError);
    expect((refused as any).reason.message).toContain('asked for a wait of 3600s, and maxWait is 60s');
    expect(queued).toMatchObject({ reason: { code: 'WEIRGATE_WAIT_TOO_LONG', retryAfterMs: 3_600_000 } });
    await advance(600_000);
    await expect(finish(second.run(work))).rejects.toMatchObject({ retryAfterMs: 3_000_000 });
    await advance(2_990_000);
    expect(await finish(second.run(work))).toBe(OK);
    expect(starts[1]).toBeGreaterThanOrEqual(3_600_000);
  });

  test('of months is believed for a day', async () => {
    const pacer = pacerOf(FAST);
    await expect(finish(pacer.run(() => retryAfter(9e6)))).rejects.toMatchObject({ retryAfterMs: 9e9 });
    await advance(86_400_000 + 125_000);
    expect(await finish(pacer.run(() => OK))).toBe(OK);
  });
});

describe('the storm breaker', () => {
  const STORMY = { ...FAST, retry: { retries: 0, base: '1ms' } };
  async function storm(pacer: ReturnType<typeof pacerOf>, refusals = 10) {
    for (let call = 0; call < refusals; call++) await finish(pacer.run(() => reply(429)));
  }

  test('opens by default after ten 429s in a row, and new calls fail unsent', async () => {
    const pacer = pacerOf(STORMY);
    await storm(pacer, 9);
    await finish(pacer.run(() => OK));
    await storm(pacer);
    const work = jest.fn();
    await expect(pacer.run(work)).rejects.toMatchObject({
      code: 'WEIRGATE_CIRCUIT_OPEN',
      retryAfterMs: 5000,
    });
    expect(work).not.toHaveBeenCalled();
  });

  test('can be turned off', async () => {
    const pacer = pacerOf({ ...STORMY, breaker: false });
    await storm(pacer, 30);
    expect(await finish(pacer.run(() => OK))).toBe(OK);
  });

  test('keeps queued calls until one probe is served', async () => {
    const pacer = pacerOf({ ...STORMY, limit: 10, breaker: { threshold: 2 } });
    const { starts, work } = scripted(reply(429), reply(429), OK);
    const slowly = () => work().then(async (answer) => (answer === OK ? sleep(700).then(() => OK) : answer));
    await finish(Promise.all(times(5, () => pacer.run(slowly))));
    expect(starts).toEqual([0, 102, 5102, 5802, 5904]);
  });

  test('fails the queue when the probe is refused too, and probes again later', async () => {
    const pacer = pacerOf({ ...STORMY, limit: 10, breaker: { threshold: 2 } });
    const { starts, work } = scripted(reply(429));
    const results = await finish(Promise.allSettled(times(5, () => pacer.run(work))));
    expect(starts).toEqual([0, 102, 5102]);
    expect(results.slice(3)).toMatchObject(times(2, () => ({ reason: { code: 'WEIRGATE_CIRCUIT_OPEN' } })));
    await advance(5000);
    expect(await finish(pacer.run(now))).toBe(10_102);
  });

  test('is per instance unless shared', async () => {
    const store = virtualStore();
    const [first, second] = times(2, () => pacerOf({ ...STORMY, store }));
    await storm(first);
    expect(await finish(second.run(now))).toBeLessThan(100);
  });

  test('when shared, counts and probes as one fleet', async () => {
    const store = virtualStore();
    const fleet = times(3, () => pacerOf({ ...STORMY, store, breaker: { shared: true } }));
    await storm(fleet[0], 5);
    await storm(fleet[1], 5);
    const openedAtMs = now();
    await advance(5000);
    const { starts, work } = scripted();
    await finish(Promise.all(fleet.map((pacer) => pacer.run(() => work().then(() => sleep(1000))))));
    expect(starts[0] - openedAtMs).toBe(5000);
    expect(starts[1] - starts[0]).toBeGreaterThanOrEqual(1000);
    expect(starts[2] - starts[0]).toBeLessThan(1300);
  });
});
