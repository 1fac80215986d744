import { burst, STORES, useStores } from './stores';

const { open } = useStores();

const LOGIN = {
  algorithm: 'sliding-log',
  limit: 1,
  window: '100ms',
  lockout: { base: '1s', max: '6s', forgiveAfter: '1m' },
};

function record(limiter, name) {
  const events = [];
  limiter.on(name, (event) => events.push(event));
  return events;
}

describe.each(STORES)('on %s', (kind) => {
  test('lockouts grow as 1, 1, 2, 3, 5 up to max; a burst is one offence; quiet is forgiven', async () => {
    const { limiter, clock } = open(kind, { p: LOGIN });
    const offences = record(limiter, 'lockout');
    const offend = async () => {
      expect(await burst(limiter, 'p', 'k', 20)).toBe(1);
      const { reason, retryAfterMs } = await limiter.consume('p', 'k');
      clock.advance(retryAfterMs - 1);
      expect([reason, (await limiter.consume('p', 'k')).reason]).toEqual(['lockout', 'lockout']);
      clock.advance(1);
      return retryAfterMs / 1000;
    };
    const seconds = [];
    while (seconds.length < 7) seconds.push(await offend());
    expect(seconds).toEqual([1, 1, 2, 3, 5, 6, 6]);
    expect(offences).toHaveLength(7);
    clock.advance(59_999);
    expect(await offend()).toBe(6);
    clock.advance(60_000);
    expect(await offend()).toBe(1);
  });

  test('a client that waits as told gets in, when the window outlasts the lockout', async () => {
    const { limiter, clock } = open(kind, { p: { ...LOGIN, window: '1m' } });
    await limiter.consume('p', 'k');
    clock.advance((await limiter.consume('p', 'k')).retryAfterMs);
    expect((await limiter.consume('p', 'k')).allowed).toBe(true);
  });

  test('a peek or a cost that can never fit is no offence; a reset ends a lockout', async () => {
    const { limiter } = open(kind, { p: LOGIN });
    await limiter.consume('p', 'k', { cost: 2 });
    expect((await limiter.consume('p', 'k')).allowed).toBe(true);
    expect((await limiter.peek('p', 'k')).reason).toBe('rate');
    expect((await limiter.consume('p', 'k')).reason).toBe('lockout');
    await limiter.reset('p', 'k');
    expect((await limiter.consume('p', 'k')).allowed).toBe(true);
  });

  test('a shadow policy counts as enforcement would, and changes no answer', async () => {
    const trial = { algorithm: 'leaky-bucket', limit: 1, window: '1m', mode: 'shadow' };
    const { limiter } = open(kind, {
      real: { limit: 3, window: '1m' },
      trial,
      roomy: { ...trial, limit: 9 },
    });
    const wouldRefuse = record(limiter, 'would-refuse');
    const answers = [];
    while (answers.length < 4)
      answers.push(
        await limiter.consumeAll(['trial', 'real', 'roomy'].map((policy) => ({ policy, key: 'k' }))),
      );
    expect(answers.map(({ allowed, remaining, delayMs }) => [allowed, remaining, delayMs])).toEqual([
      [true, 2, 0],
      [true, 1, 0],
      [true, 0, 0],
      [false, 0, 0],
    ]);
    expect(answers[3].retryAfterMs).toBe(20_000);
    expect(wouldRefuse.map(({ policy, reason }) => [policy, reason])).toEqual([
      ['trial', 'rate'],
      ['trial', 'rate'],
    ]);
    expect(answers[3].limits[2].remaining).toBe(7);
  });

  test('a lockout earned in shadow does not carry into enforcement', async () => {
    const { limiter, clock } = open(kind, { p: LOGIN }, { mode: 'shadow' });
    expect(await burst(limiter, 'p', 'k', 5)).toBe(5);
    clock.advance(100);
    expect((await limiter.consume('p', 'k')).limits[0]).toMatchObject({ shadow: true, reason: 'lockout' });
    await limiter.setMode('p', 'enforce');
    expect(await burst(limiter, 'p', 'k', 5)).toBe(1);
    await limiter.setMode('p', 'off');
    expect(await limiter.consume('p', 'k')).toMatchObject({ allowed: true, remaining: Infinity });
  });

  test('the soft threshold fires once per crossing', async () => {
    const { limiter, clock } = open(kind, {
      p: { algorithm: 'fixed-window', limit: 10, window: '1m', warnAt: 0.7 },
    });
    const crossings = record(limiter, 'near-limit');
    const flags = [];
    while (flags.length < 12) flags.push((await limiter.consume('p', 'k')).limits[0].nearLimit);
    expect(flags.indexOf(true)).toBe(6);
    clock.advance(60_000);
    await limiter.consume('p', 'k', { cost: 9 });
    expect(crossings.map((event) => event.remaining)).toEqual([3, 1]);
  });
});
