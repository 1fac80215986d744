import { createVirtualLimiter } from '@weirgate/core/testing';
import fc from 'fast-check';
import { mostInAnyWindow, passesWithin } from '../src/check/allowance';
import { scratchFolder, weirgate } from './run-command';

const file = scratchFolder();
const windowOf = (limit: number, window = '1m') => ({ algorithm: 'fixed-window', limit, window });
const BUCKET = { limit: 15, window: '1m', capacity: 10, by: 'user' };
const TIERS = {
  window: '1m',
  by: 'user',
  defaultPlan: 'free',
  plans: { free: { limit: 10 }, pro: { limit: 100 }, top: 'unlimited' },
};

async function check(edge: object, inner: Record<string, object>, rest = {}) {
  const config = { policies: { edge, ...inner }, edge: ['edge'], defaults: Object.keys(inner), ...rest };
  const { code, stdout } = await weirgate(['check', file('limits.json', JSON.stringify(config)), '--json']);
  const result = JSON.parse(stdout);
  expect(code).toBe(result.findings.length > 0 ? 1 : 0);
  return result;
}

describe('an outer limit', () => {
  test.each([
    ['below capacity plus refill', windowOf(20), { api: BUCKET }, /promises 25 requests in 1m.*only 20/],
    ['as a sliding window', { ...windowOf(20), algorithm: 'sliding-window' }, { api: BUCKET }, /only 20/],
    [
      'with a smaller burst',
      { limit: 100, window: '1m', capacity: 5 },
      { api: BUCKET },
      /10 requests at once/,
    ],
    ['with a shorter window', windowOf(5, '1s'), { api: BUCKET }, /10 requests in 1s/],
    ['with a longer window', windowOf(1000, '1d'), { api: BUCKET }, /21,610 requests in 1d/],
    [
      'that is slower in the long run',
      { limit: 14, window: '1m', capacity: 9000 },
      { api: BUCKET },
      /refills faster/,
    ],
    [
      'with fewer slots',
      { algorithm: 'concurrency', limit: 2 },
      { slots: { algorithm: 'concurrency', limit: 5 } },
      /5 in flight/,
    ],
  ])('%s is a finding', async (_, edge, inner, message) => {
    expect((await check(edge, inner)).findings).toMatchObject([
      { kind: 'unreachable', message: expect.stringMatching(message) },
    ]);
  });

  test.each([
    ['with room', windowOf(40), { api: BUCKET }],
    ['with just enough room', windowOf(25), { api: BUCKET }],
    [
      'above what an inner quota allows anyway',
      windowOf(1000, '1d'),
      { api: BUCKET, daily: windowOf(500, '1d') },
    ],
    ['in front of a budget for everyone', windowOf(20), { all: { ...windowOf(5000), by: 'global' } }],
    [
      'beside a budget for everyone',
      windowOf(20),
      { api: { ...TIERS, plans: { free: 'unlimited' } }, all: { ...windowOf(5000), by: 'global' } },
    ],
    ['on failures alone', { ...windowOf(5), count: 'failures' }, { api: BUCKET }],
  ])('%s is none', async (_, edge, inner) => {
    expect((await check(edge, inner)).findings).toEqual([]);
  });

  test.each([
    ['in shadow', { ...windowOf(20), mode: 'shadow' }, /Once "edge" is enforced/],
    ['that passes only by its own burst', { limit: 20, window: '1m' }, /starts full/],
  ])('%s is a note', async (_, edge, note) => {
    expect(await check(edge, { api: BUCKET })).toMatchObject({
      findings: [],
      notes: [expect.stringMatching(note)],
    });
  });

  test('is held against each plan', async () => {
    const { findings, notes, plans } = await check(windowOf(50), { api: TIERS });
    expect(findings).toMatchObject([{ plan: 'pro' }]);
    expect(notes).toEqual([expect.stringContaining('"top" is unlimited')]);
    expect(plans).toMatchObject([
      { plan: 'free', requests: { atOnce: 10, minute: 20, hour: 610 }, heldBy: ['api'] },
      { plan: 'pro', requests: { atOnce: 50, minute: 50, hour: 3000 }, heldBy: ['edge'] },
      { plan: 'top', heldBy: ['edge'] },
    ]);
  });

  test('counts requests, where the inner limit counts their cost', async () => {
    const api = { ...BUCKET, limit: 150, capacity: 100 };
    expect((await check(windowOf(40), { api }, { routes: { '/*': 10 } })).findings).toEqual([]);
  });
});

test('a route that costs more than a plan holds is a finding', async () => {
  const routes = { 'GET /search': 10, 'POST /exports': 11, 'POST /bulk': { edge: 501 } };
  expect((await check(windowOf(500), { api: TIERS }, { routes })).findings).toMatchObject([
    { kind: 'too-costly', policy: 'edge', message: expect.stringContaining('POST /bulk') },
    { kind: 'too-costly', policy: 'api', plan: 'free', message: expect.stringContaining('POST /exports') },
  ]);
});

test('the figures are what a greedy client gets from the engine', () => {
  const policy = fc.record({
    algorithm: fc.constantFrom('token-bucket', 'leaky-bucket', 'fixed-window', 'sliding-log'),
    limit: fc.integer({ min: 1, max: 50 }),
    window: fc.constantFrom('20ms', '50ms'),
  });
  const property = fc.property(policy, fc.nat(200), (api, spanMs) => {
    const virtual = createVirtualLimiter({ policies: { api } });
    const budget = virtual.policies()[0].budgetFor(undefined);
    // A window's figure is for the time before the next window opens.
    const lastMs = api.algorithm.endsWith('bucket') ? spanMs : Math.max(0, spanMs - 1);
    const times: number[] = [];
    for (let ms = 0; ms <= lastMs; ms++, virtual.clock.advance(1)) {
      while (virtual.decide([{ policy: 'api', key: 'k' }]).allowed) times.push(ms);
    }
    expect(times).toHaveLength(passesWithin(budget, spanMs));
    expect(times.filter((ms) => ms < budget.windowMs).length).toBeLessThanOrEqual(mostInAnyWindow(budget));
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test('prints what a policy passes', async () => {
  const config = file('one.yaml', 'policies:\n  api: { limit: 15, window: 1m, capacity: 10 }\n');
  const { code, stdout } = await weirgate(['check', config]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/api .* 15 per 1m, capacity 10 +10 +25\n/);
});

test('an invalid config exits with 2 and names the line', async () => {
  const config = file('typo.yaml', 'policies:\n  api:\n    limt: 15\n    window: 1m\n');
  expect(await weirgate(['check', config])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/typo.yaml:3:.*"limit"/),
  });
});
