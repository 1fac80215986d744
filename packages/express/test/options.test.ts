import { createLimiter } from '@weirgate/core';
import { redisStore } from '@weirgate/core/redis';
import { createRateLimit, rateLimit } from '@weirgate/express';
import { startRedis } from '../../../test/support/redis';

const api = { limit: 1, window: '1m' };

test.each([
  [{ windowMs: 60_000, limit: 5 }, /windowMs: unknown option\. Use "window", with a unit/],
  [{ window: '1m', max: 5 }, /max: unknown option\. Use "limit"/],
  [{ ...api, keyGenerator: () => 'a' }, /keyGenerator: .*Use "by"/],
  [{ ...api, skip: () => true }, /skip: .*Use "exempt"/],
  [{ ...api, standardHeaders: true }, /standardHeaders: .*Use "headers"/],
  [{ ...api, trustproxy: 1 }, /Did you mean "trustProxy"/],
  [{ limit: 5, window: '60000' }, /window: "60000" has no unit/],
  [{ window: '1m' }, /^rateLimit\(\)\.limit/],
  [{ policies: { api } }, /Use createRateLimit\(\)/],
  [{ ...api, trustProxy: true }, /trustProxy: trusting every hop lets a client choose/],
  [{ ...api, trustProxy: ['10.0.0.0/8', 'proxy.local'] }, /trustProxy\.1: .*"proxy\.local"/],
  [{ ...api, trustProxy: -1 }, /trustProxy: expected a whole number/],
  [{ ...api, clientIpHeader: 'cf-connecting-ip' }, /clientIpHeader: .*"trustProxy"/],
  [{ ...api, clientIpHeader: 'cf-connecting-ip', trustProxy: '' }, /clientIpHeader: .*"trustProxy"/],
  [{ ...api, headers: 'draft-8' }, /headers: expected one of 'ietf'/],
  [{ ...api, exempt: [/^\/a/] }, /exempt\.0: expected a route/],
  [{ ...api, deny: ['10.0.0.0/33'] }, /deny\.0: expected an address/],
  [{ ...api, cost: -1 }, /cost: expected a whole number/],
  [{ ...api, priority: 'urgent' }, /priority: expected one of/],
  [{ ...api, apiKey: { header: 'x-api-key' } }, /apiKey\.verify: this option is required/],
  [{ ...api, identify: () => ({}) }, /by: with "identify" set, say who is counted/],
  [{ ...api, store: {} }, /store: expected memoryStore\(\)/],
  [undefined, /expected an object/],
])('rateLimit refuses %j', (options: any, message) => {
  expect(() => rateLimit(options)).toThrow(message);
});

test.each([
  [api, /limit: unknown option\. It belongs in a policy/],
  [{ policies: { api }, defaults: ['apj'] }, /defaults.*Did you mean "api"/],
  [{ policies: { api }, routes: { '/a': { apj: 5 } } }, /routes\.\/a\.apj: .*Did you mean "api"/],
  [{ policies: { api }, apiKey: { verify() {} } }, /policies\.api\.by: with "apiKey" set/],
  [
    { policies: { api }, limiter: createLimiter({ policies: { api } }) },
    /policies: it has no effect beside "limiter"/,
  ],
  [{ limiter: {} }, /limiter: expected the result of createLimiter/],
])('createRateLimit refuses %#', (options: any, message) => {
  expect(() => createRateLimit(options)).toThrow(message);
});

test.each([
  [['apj'], /limit\(apj\).*Did you mean "api"/],
  [[], /name the policies/],
  [[api], /name the policies/],
  [['api', { costs: 5 }], /Did you mean "cost"/],
  [['api', { cost: { other: 5 } }], /cost\.other: no such policy applies here/],
  [['api', { routes: { '/a': { other: 5 } } }], /routes\.\/a\.other: no such policy applies here/],
])('limit refuses %j', (args: any[], message) => {
  expect(() => createRateLimit({ policies: { api, other: api } })(...args)).toThrow(message);
});

test('takes options as the environment gives them', () => {
  for (const trustProxy of ['1', 'false', '', 'loopback, 10.0.0.0/8', undefined]) {
    expect(rateLimit({ limit: '100', window: '1m', cost: '2', ipv6Prefix: '64', trustProxy })).toBeInstanceOf(
      Function,
    );
  }
});

test('a shared store needs a name', async () => {
  const redis = await startRedis();
  const limiter = createLimiter({ store: redisStore(redis.url, { timeout: '20s' }), policies: {} });
  try {
    expect(() => rateLimit({ ...api, limiter })).toThrow(/name: every process must know/);
    expect(rateLimit({ ...api, limiter, name: 'api' }).limiter).toBe(limiter);
  } finally {
    await limiter.close();
    await redis.stop();
  }
});

test("a shared limiter's other policies need no `by`, but an update can't drop one in use", () => {
  const limiter = createLimiter({ policies: { api: { ...api, by: 'user' }, jobs: api } });
  const limit = createRateLimit({ limiter, identify: () => ({}) });
  limit('api');
  expect(() => limit('jobs')).toThrow(/say who is counted/);
  expect(() => limiter.update({ api, jobs: { ...api, by: 'ip' } })).toThrow(/policies\.api\.by/);
});
