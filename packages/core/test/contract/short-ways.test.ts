// Both stores have a short way through the usual consume. It must give the answers of the long one.
import fc from 'fast-check';
import { costOf, holds, policyOf, ruleOf, traces, waitMsOf } from './arbitraries';
import { RATE_ALGORITHMS, useStores } from './stores';

const { open, closeAll } = useStores();
const anyRule = fc.oneof(...RATE_ALGORITHMS.map(ruleOf));
const whole = (decision) => ({ ...decision, limits: decision.limits });

/** In memory, a listener sends every decision the long way. */
function openWay(way, policies) {
  const opened = open(way === 'redis' ? 'redis' : 'memory', policies);
  if (way === 'long') opened.limiter.on('allowed', () => undefined);
  return opened;
}

test('calls made together, on keys that they share, and their refunds', () =>
  holds(anyRule, anyRule, anyRule, traces, async (a, b, c, trace) => {
    const policies = {
      a: policyOf(a),
      b: { ...policyOf(b), mode: b.windowMs % 3 ? 'enforce' : 'shadow' },
      c: { ...policyOf(c), by: 'user', plans: { free: {}, pro: {} }, defaultPlan: 'free' },
    };
    const run = async (way) => {
      const { limiter, clock } = openWay(way, policies);
      const decisions = [];
      for (const step of trace) {
        clock.advance(waitMsOf(step, a));
        const key = `k${step.pick % 2}`;
        const first = { policy: 'a', key, cost: costOf(step, a) };
        const second = { policy: 'b', key, cost: costOf(step, b) };
        const third = { policy: 'c', key: 'shared', plan: step.pick % 7 ? 'free' : 'pro' };
        const calls = [
          () => limiter.consume('a', key, { cost: first.cost }),
          () => limiter.consumeAll([first, second, third]),
          () => limiter.consumeAll([third, { ...third, plan: 'pro' }, first]),
          () => limiter.consume('b', key),
          () => limiter.consumeAll([second, first]),
        ];
        const chosen = [2, 5, 8, 11].map((shift) => calls[(step.pick >> shift) % calls.length]);
        // A look drops a remembered refusal, whose answer would overtake the calls before it.
        await Promise.all([limiter.peek('a', key), limiter.peek('b', key)]);
        decisions.push(...(await Promise.all(chosen.map((call) => call()))));
        await decisions.at(-1 - (step.pick % 9))?.refund();
      }
      return decisions.map(whole);
    };
    const expected = await run('long');
    expect(await run('short')).toEqual(expected);
    expect(await run('redis')).toEqual(expected);
    await closeAll();
  }));

test('the largest batch: 64 limits a call, each with a rule and a log of its own', async () => {
  const names = Array.from({ length: 191 }, (_, at) => `p${at}`);
  const policy = (at) => ({ algorithm: 'sliding-log', limit: at + 1, window: '1h' });
  const { limiter } = open('redis', Object.fromEntries(names.map((name, at) => [name, policy(at)])));
  const groups = [names.slice(0, 63), names.slice(63, 127), names.slice(127)];
  const ask = (group) => limiter.consumeAll(group.map((name) => ({ policy: name, key: 'k' })));
  const decisions = await Promise.all(groups.map(ask));
  const left = decisions.flatMap(({ limits }) => limits.map(({ remaining }) => remaining));
  expect(left).toEqual(names.map((_, at) => at));
  await Promise.all(decisions.map((decision) => decision.refund()));
  expect(await ask(groups[0])).toMatchObject({ allowed: true, remaining: 0, degraded: false });
});
