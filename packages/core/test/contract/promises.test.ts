// The engine's promises, as listed in docs/engine.md, on both stores.
import fc from 'fast-check';
import { costOf, holds, policyOf, ruleOf, traces, waitMsOf } from './arbitraries';
import { modelRoom } from './model';
import { burst, RATE_ALGORITHMS, STORES, useStores } from './stores';

const { open, closeAll } = useStores();
const anyRule = fc.oneof(...RATE_ALGORITHMS.map(ruleOf));
const remaining = async (limiter, policy, key = 'k') => (await limiter.peek(policy, key)).remaining;
const closing =
  (check) =>
  async (...inputs) => {
    await check(...inputs);
    await closeAll();
  };

describe.each(STORES)('on %s', (kind) => {
  test('the limits of one decision are all charged or none is', () =>
    holds(
      anyRule,
      anyRule,
      traces,
      closing(async (a, b, trace) => {
        const { limiter, clock } = open(kind, { a: policyOf(a), b: policyOf(b) });
        for (const step of trace) {
          clock.advance(Math.min(waitMsOf(step, a), waitMsOf(step, b)));
          const before = [await remaining(limiter, 'a'), await remaining(limiter, 'b')];
          const costs = [costOf(step, a), step.pick % 3];
          const { allowed } = await limiter.consumeAll([
            { policy: 'a', key: 'k', cost: costs[0] },
            { policy: 'b', key: 'k', cost: costs[1] },
          ]);
          expect(allowed).toBe(costs[0] <= before[0] && costs[1] <= before[1]);
          const after = [await remaining(limiter, 'a'), await remaining(limiter, 'b')];
          expect(after).toEqual(allowed ? before.map((room, index) => room - costs[index]) : before);
        }
      }),
    ));

  describe.each(RATE_ALGORITHMS)('%s', (algorithm) => {
    test('remaining, retryAfterMs and resetMs are exact, from 1 a year to a billion a month', () =>
      holds(
        ruleOf(algorithm),
        traces,
        closing(async (rule, trace) => {
          const { limiter, clock } = open(kind, { p: policyOf(rule) });
          const capacity = modelRoom(rule, [], clock.now());
          const charges = [];
          const roomIn = (ms) => modelRoom(rule, charges, clock.now() + ms);
          for (const step of trace) {
            clock.advance(waitMsOf(step, rule));
            const cost = costOf(step, rule);
            const fits = cost <= roomIn(0);
            const decision = await limiter.consume('p', 'k', { cost });
            if (fits) charges.push({ atMs: clock.now(), cost });
            expect(decision).toMatchObject({ allowed: fits, remaining: roomIn(0), degraded: false });
            expect(roomIn(decision.resetMs)).toBe(capacity);
            if (decision.resetMs > 0 && algorithm !== 'leaky-bucket')
              expect(roomIn(decision.resetMs - 1)).toBeLessThan(capacity);
            if (fits) continue;
            expect(decision.reason).toBe(cost > capacity ? 'too-costly' : 'rate');
            if (cost > capacity || step.pick % 2) continue;
            clock.advance(decision.retryAfterMs - 1);
            expect((await limiter.consume('p', 'k', { cost })).allowed).toBe(false);
            clock.advance(1);
            expect((await limiter.consume('p', 'k', { cost })).allowed).toBe(true);
            charges.push({ atMs: clock.now(), cost });
          }
        }),
      ));

    test('a refund applies once, and never leaves more room than if its charge had not been made', () =>
      holds(
        ruleOf(algorithm),
        traces,
        closing(async (rule, trace) => {
          const { limiter, clock } = open(kind, { p: policyOf(rule) });
          const made = [];
          const standing = () => made.filter((charge) => !charge.refunded);
          for (const step of trace) {
            clock.advance(waitMsOf(step, rule));
            const cost = costOf(step, rule);
            const decision = await limiter.consume('p', 'k', { cost });
            if (decision.allowed) made.push({ atMs: clock.now(), cost, decision });
            const before = await remaining(limiter, 'p');
            const chosen = made.at(-1 - (step.pick % 6));
            await chosen?.decision.refund();
            if (!decision.allowed) await decision.refund();
            if (chosen) chosen.refunded = true;
            const after = await remaining(limiter, 'p');
            const ideal = modelRoom(rule, standing(), clock.now());
            expect(after).toBeGreaterThanOrEqual(before);
            // A bucket cannot tell how much of an old charge had drained, and errs against the refund.
            if (algorithm.endsWith('bucket')) expect(after).toBeLessThanOrEqual(ideal);
            else expect(after).toBe(ideal);
            if (chosen?.decision === decision) expect(after).toBe(before + cost);
          }
        }),
      ));

    test('a clock that steps back gives nobody credit', () =>
      holds(
        ruleOf(algorithm),
        traces,
        closing(async (rule, trace) => {
          const { limiter, clock } = open(kind, { p: policyOf(rule) });
          const charges = [];
          let latestMs = clock.now();
          for (const step of trace) {
            clock.advance(waitMsOf(step, rule));
            const cost = Math.max(1, costOf(step, rule));
            latestMs = Math.max(latestMs, clock.now());
            const decision = await limiter.consume('p', 'k', { cost });
            expect(decision.retryAfterMs).toBeGreaterThanOrEqual(0);
            if (!decision.allowed) continue;
            charges.push({ atMs: latestMs, cost });
            if (step.pick % 3) continue;
            clock.advance(-(step.pick % (3 * rule.windowMs)));
            expect(await remaining(limiter, 'p')).toBeLessThanOrEqual(decision.remaining);
            clock.set(latestMs);
            expect(await remaining(limiter, 'p')).toBe(modelRoom(rule, charges, latestMs));
          }
        }),
      ));

    test('a deploy that changes the limit keeps what was spent; one that changes the algorithm starts afresh', () =>
      holds(
        fc.integer({ min: 1, max: 50 }),
        fc.integer({ min: 1, max: 100 }),
        fc.constantFrom(...RATE_ALGORITHMS.filter((other) => other !== algorithm)),
        closing(async (spent, limit, other) => {
          const policy = (name, max) => ({ p: { algorithm: name, limit: max, window: '1h' } });
          const size = (name, max) => (name === 'leaky-bucket' ? max + 1 : max);
          const { limiter, join } = open(kind, policy(algorithm, 50));
          await limiter.consume('p', 'k', { cost: spent });
          expect(await remaining(join(policy(algorithm, limit)), 'p')).toBe(
            Math.max(0, size(algorithm, limit) - spent),
          );
          expect(await remaining(join(policy(other, limit)), 'p')).toBe(size(other, limit));
        }),
      ));
  });

  test("one key's answers never depend on another's traffic, however either is spelled", () => {
    const text = fc.string({
      unit: fc.constantFrom(...':{}%a1 é\ud800\ud801|\n'.split(''), 'user:', '%007b', 'x'.repeat(127)),
      minLength: 1,
      maxLength: 3,
    });
    const name = fc.constantFrom('p', 'p:a', 'p}', 'p}5a', '{p', 'p%007d');
    const plan = fc.constantFrom('a', 'b', 'a:b');
    const spot = fc.tuple(name, plan, fc.constantFrom('key', 'user', 'apiKey', 'tenant'), text);
    const plans = Object.fromEntries(['a', 'b', 'a:b'].map((each) => [each, { limit: 1 }]));
    const policy = { algorithm: 'sliding-log', window: '1h', by: 'client', plans, defaultPlan: 'a' };
    const policies = Object.fromEntries(
      ['p', 'p:a', 'p}', 'p}5a', '{p', 'p%007d'].map((each) => [each, policy]),
    );
    return holds(
      fc.uniqueArray(spot, { selector: (each) => JSON.stringify(each), minLength: 150, maxLength: 200 }),
      closing(async (spots) => {
        const { limiter } = open(kind, policies);
        const admitted = await Promise.all(
          spots.map(([policy, plan, type, id]) =>
            burst(limiter, policy, type === 'key' ? id : { [type]: id }, 2, { plan }),
          ),
        );
        expect(admitted).toEqual(spots.map(() => 1));
      }),
    );
  });

  test('a cost that is not a whole number, 0 or more, throws and spends nothing', async () => {
    const { limiter } = open(kind, { p: { limit: 5, window: '1h' } });
    const notCosts = fc.oneof(
      fc.double().filter((cost) => !Number.isInteger(cost) || cost < 0),
      fc.string(),
      fc.constant(null),
    );
    await holds(notCosts, (cost) =>
      expect(limiter.consume('p', 'k', { cost })).rejects.toThrow(/WEIRGATE_BAD_COST/),
    );
    expect(await limiter.consume('p', 'k', { cost: 0 })).toMatchObject({ allowed: true, remaining: 5 });
    expect(await limiter.consume('p', 'k', { cost: 1e300 })).toMatchObject({
      reason: 'too-costly',
      remaining: 5,
    });
  });
});

test('memory and Redis give the same answers to the same trace', () =>
  holds(
    anyRule,
    anyRule,
    traces,
    traces,
    closing(async (a, b, first, second) => {
      const policies = {
        a: { ...policyOf(a), lockout: { base: `${Math.ceil(a.windowMs / 7)}ms` } },
        b: { ...policyOf(b), mode: b.limit % 2 ? 'enforce' : 'shadow' },
        slots: { algorithm: 'concurrency', limit: 3, lease: `${Math.max(a.windowMs, 60_000)}ms` },
      };
      const run = async (kind) => {
        const { limiter, clock } = open(kind, policies);
        const answers = [];
        for (const step of [...first, ...second]) {
          clock.advance(waitMsOf(step, a));
          const key = `k${step.pick % 2}`;
          const cost = costOf(step, a);
          const earlier = answers.at(-1 - (step.pick % 3));
          const all = () =>
            limiter.consumeAll([
              { policy: 'a', key, cost },
              { policy: 'b', key },
              { policy: 'slots', key },
            ]);
          const actions = [
            () => earlier?.refund(),
            () => earlier?.release(),
            () => earlier?.settle(cost),
            () => limiter.reset('a', key),
            () => limiter.block('a', key, `${a.windowMs}ms`),
            () => limiter.unblock('a', key),
          ];
          await actions[(step.pick >> 3) % 12]?.();
          answers.push(...(await Promise.all([all(), limiter.peek('a', key), limiter.consume('a', key)])));
          answers.push(await all());
        }
        return answers.map((decision) => ({ ...decision, limits: decision.limits }));
      };
      expect(await run('redis')).toEqual(await run('memory'));
    }),
  ));
