import fc from 'fast-check';
import { costOf, holds, policyOf, ruleOf, traces } from './arbitraries';
import { RATE_ALGORITHMS, useStores } from './stores';

const { open, closeAll } = useStores();
const anyRule = fc.oneof(...RATE_ALGORITHMS.map(ruleOf));

test('a flood of repeated calls gets the same answers through the cache as from memory, which has none', () =>
  holds(anyRule, anyRule, traces, async (a, b, trace) => {
    const policies = {
      a: { ...policyOf(a), ...(a.limit % 2 && { lockout: { base: '40ms' } }) },
      b: { ...policyOf(b), mode: b.limit % 3 ? 'enforce' : 'shadow' },
    };
    const run = async (kind) => {
      const { limiter, clock } = open(kind, policies);
      const answers = [];
      for (const step of trace) {
        const both = [
          { policy: 'a', key: 'k', cost: costOf(step, a) },
          { policy: 'b', key: 'k' },
        ];
        const requests = [both, both, [both[0]], [both[1]]][step.pick % 4];
        for (let repeat = 0; repeat < 4; repeat++) {
          answers.push(await limiter.consumeAll(requests));
          const toTheEdgeMs = Math.max(1, Math.min(1000, answers.at(-1).retryAfterMs - 1));
          clock.advance(step.pick % 3 ? Math.floor(step.wait * 100) : toTheEdgeMs);
        }
        if (step.pick % 5 === 0) await answers.findLast((decision) => decision.allowed)?.refund();
      }
      return answers.map((decision) => decision.toJSON());
    };
    expect(await run('redis')).toEqual(await run('memory'));
    await closeAll();
  }));

test('a repeated refusal asks Redis nothing, and a reset elsewhere shows within a second', async () => {
  const { limiter, join, clock } = open('redis', { p: { limit: 1, window: '1h' } });
  await limiter.consume('p', 'k');
  await limiter.consume('p', 'k');
  const roundTrip = jest.fn();
  limiter.on('store-call', roundTrip);
  expect((await limiter.consume('p', 'k')).reason).toBe('rate');
  expect(roundTrip).not.toHaveBeenCalled();
  await join().reset('p', 'k');
  clock.advance(1000);
  expect((await limiter.consume('p', 'k')).allowed).toBe(true);
});
