// A fleet against simulated providers, over many windows and with a slow, uneven network.
import type { PacerOptions } from '@weirgate/client';
import { finish, now, pacerOf, reply, scripted, sleep, times, useVirtualTime, virtualStore } from './virtual';

useVirtualTime();

const LIMIT = 50;

type Provider = () => { allowed: boolean; remaining: number; resetMs: number };

/** A window of a second that opens with its first request. */
function fixedWindow(): Provider {
  let endsAtMs = 0;
  let used = 0;
  return () => {
    if (now() >= endsAtMs) [endsAtMs, used] = [now() + 1000, 0];
    return { allowed: ++used <= LIMIT, remaining: Math.max(0, LIMIT - used), resetMs: endsAtMs - now() };
  };
}

const bucketOf = (capacity: number) => (): Provider => {
  let tokens = capacity;
  let atMs = 0;
  return () => {
    tokens = Math.min(capacity, tokens + ((now() - atMs) * LIMIT) / 1000);
    atMs = now();
    const allowed = tokens >= 1;
    if (allowed) tokens--;
    return { allowed, remaining: Math.floor(tokens), resetMs: ((capacity - tokens) * 1000) / LIMIT };
  };
};

const ietf = ({ remaining, resetMs }: ReturnType<Provider>) => ({
  ratelimit: `"api";r=${remaining};t=${Math.ceil(resetMs / 1000)}`,
  'ratelimit-policy': `"api";q=${LIMIT};w=1`,
});
const legacy = ({ remaining, resetMs }: ReturnType<Provider>) => ({
  'x-ratelimit-limit': `${LIMIT}`,
  'x-ratelimit-remaining': `${remaining}`,
  'x-ratelimit-reset': `${Math.ceil((Date.now() + resetMs) / 1000)}`,
});
const none = () => ({});

/** Four instances drain 600 calls. Each way takes from 10 to 25 ms. */
async function drain(provider: Provider, dialect: (state: any) => object, options: Partial<PacerOptions>) {
  let draws = 0;
  const random = () => (++draws * 0.618034) % 1;
  jest.spyOn(Math, 'random').mockImplementation(random);
  let refused = 0;
  async function call() {
    await sleep(10 + random() * 15);
    const state = provider();
    const headers = { ...dialect(state), ...(!state.allowed && { 'retry-after': '1' }) };
    if (!state.allowed) refused++;
    await sleep(10 + random() * 15);
    return reply(state.allowed ? 200 : 429, headers);
  }
  const store = virtualStore();
  const fleet = times(4, () => pacerOf({ ...options, store }));
  const answers = await finish(Promise.all(times(600, (index) => fleet[index % 4].run(call))));
  expect(answers.filter(({ status }) => status !== 200)).toEqual([]);
  return { refused, share: 600 / ((now() / 1000) * LIMIT) };
}

test.each([
  ['a fixed window with IETF headers', fixedWindow, ietf],
  ['a fixed window with epoch resets', fixedWindow, legacy],
  ['a silent fixed window', fixedWindow, none],
  ['a small bucket with IETF headers', bucketOf(15), ietf],
  ['a silent small bucket', bucketOf(5), none],
])("with the provider's own limit, %s is filled and never overrun", async (_, provider, dialect) => {
  const { refused, share } = await drain(provider(), dialect, { limit: LIMIT, window: '1s' });
  expect(refused).toBe(0);
  expect(share).toBeGreaterThan(0.95);
});

test.each([
  ['a fixed window', fixedWindow],
  ['a small bucket', bucketOf(15)],
  ['a large bucket', bucketOf(LIMIT)],
])('from headers alone, %s is nearly filled with under 1% refused', async (_, provider) => {
  const { refused, share } = await drain(provider(), ietf, {});
  expect(refused).toBeLessThan(6);
  expect(share).toBeGreaterThan(0.9);
});

test('from a reset in whole epoch seconds alone, a window of a second is mostly filled and never overrun', async () => {
  const { refused, share } = await drain(fixedWindow(), legacy, {});
  expect(refused).toBe(0);
  expect(share).toBeGreaterThan(0.75);
});

test('calls made one after another, far below a high limit, wait for no timer', async () => {
  const pacer = pacerOf({ limit: 100_000, window: '1s' });
  for (let call = 0; call < 50; call++) expect(await finish(pacer.run(now))).toBe(0);
});

test('headers hold back a limit that is set too high', async () => {
  const tooHigh = { limit: 4 * LIMIT, window: '1s' };
  const heeding = await drain(fixedWindow(), ietf, tooHigh);
  const deaf = await drain(fixedWindow(), ietf, { ...tooHigh, followHeaders: false });
  expect(heeding.refused).toBeLessThan(deaf.refused / 4);
});

describe('with no limit', () => {
  /** Ten calls in each 100 s. */
  function tenPerWindow() {
    const starts: number[] = [];
    const work = async () => {
      const window = Math.floor(now() / 100_000);
      starts.push(now());
      const used = starts.filter((atMs) => atMs >= window * 100_000).length;
      const ratelimit = `p;r=${10 - used};t=${Math.ceil((window + 1) * 100 - now() / 1000)}`;
      await sleep(50);
      return reply(200, { ratelimit, 'ratelimit-policy': 'p;q=10;w=100' });
    };
    return { starts, work };
  }

  test('one call scouts, most of the quota goes quickly, and the last of it is spaced out', async () => {
    jest.spyOn(Math, 'random').mockReturnValue(0);
    const pacer = pacerOf();
    const { starts, work } = tenPerWindow();
    await finish(Promise.all(times(11, () => pacer.run(work))));
    expect(starts.slice(0, 8)).toEqual([0, ...times(7, (index) => 50 + index * 51)]);
    expect(starts[9] - starts[8]).toBeCloseTo(10_200, -1);
    expect(starts[10]).toBeGreaterThanOrEqual(100_000);
    expect(starts[10]).toBeLessThan(101_000);
  });

  test('a provider that names no quota is not slowed', async () => {
    const pacer = pacerOf();
    await finish(Promise.all(times(30, () => pacer.run(() => sleep(100)))));
    expect(now()).toBe(200);
  });

  test('a scout that hangs holds the others for a second', async () => {
    const pacer = pacerOf();
    void pacer.run(() => sleep(60_000));
    expect(await finish(pacer.run(now))).toBe(1000);
  });

  test('a cost beyond what remains waits for the reset, or fails if that is past maxWait', async () => {
    const pacer = pacerOf({ maxWait: '1m' });
    const { work } = scripted(reply(200, { ratelimit: 'p;r=3;t=90' }));
    await finish(pacer.run(work));
    await expect(finish(pacer.run(now, { cost: 4 }))).rejects.toMatchObject({ retryAfterMs: 90_000 });
    await finish(sleep(40_000));
    expect(await finish(pacer.run(now, { cost: 4 }))).toBe(90_000);
  });
});

test.each([
  [true, 2000],
  [false, 11],
])('when nothing remains, followHeaders: %s resumes the fleet at %d ms', async (followHeaders, atMs) => {
  jest.spyOn(Math, 'random').mockReturnValue(0);
  const store = virtualStore();
  const [first, second] = times(2, () => pacerOf({ limit: 100, window: '1s', store, followHeaders }));
  await finish(first.run(() => reply(200, { ratelimit: 'p;r=0;t=2', 'ratelimit-policy': 'p;q=100;w=1' })));
  expect(await finish(second.run(now))).toBe(atMs);
});
