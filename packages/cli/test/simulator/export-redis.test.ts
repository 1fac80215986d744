import { execFileSync } from 'node:child_process';
import { dirname } from 'node:path';
import { Redis } from 'ioredis';
import { findProgram } from '../../../../test/support/programs';
import { startRedis } from '../../../../test/support/redis';
import { PATTERN_NAMES, TARGETS } from '../../src/simulator';
import { scratchFolder } from '../run-command';
import { allAtOnce, AWKWARD_NAMES, everyVariant, exported, isAdmitted, trace } from './support';

const write = scratchFolder();
const START_MS = Date.UTC(2100, 0, 1);
let server;
let redis: Redis;

beforeAll(async () => {
  server = await startRedis();
  redis = new Redis(server.url);
});
afterEach(() => redis.flushall());
afterAll(async () => {
  redis.disconnect();
  await server.stop();
});

const callIn = (script: string) => /^-- +(redis-cli .*)$/m.exec(script)![1];

/** Runs the call in the script's comment through a shell, as a reader would. */
function runAsWritten(script: string, client = 'user-7'): number[] {
  const cwd = dirname(write('limit.lua', script));
  const call = callIn(script).replace('redis-cli', `"$0" -p ${server.port}`).replaceAll('CLIENT', client);
  return execFileSync('sh', ['-c', call, findProgram('redis-cli')], { cwd, encoding: 'utf8' })
    .trim()
    .split('\n')
    .map(Number);
}

/** Answers the script's TIME from two further arguments. All else is Redis's own. */
const WITH_CLOCK = `local real = redis
local redis = setmetatable({ call = function(name, ...)
  if name == 'TIME' then return { ARGV[3], ARGV[4] } end
  return real.call(name, ...)
end }, { __index = real })
`;

const numbers = { limit: 12, window: '10s', capacity: 5, maxWait: '3s', lockout: { base: '2s' } };
test.each(everyVariant(numbers))(
  'admits and delays the very requests that the simulation did: %s',
  async (_, subject) => {
    const { text } = TARGETS.redis.write(subject);
    const [, key, logKey, rule, cost] = /'(.*)' '(.*)' , '(.*)' (\d+)$/.exec(callIn(text))!;
    const sha = (await redis.script('LOAD', WITH_CLOCK + text)) as string;
    for (const pattern of PATTERN_NAMES) {
      const { requests } = trace(subject, { pattern });
      const keys = [key, logKey].map((each) => each.replace('CLIENT', pattern));
      const replies: any[] = await Promise.all(
        requests.map(({ atMs }) =>
          redis.evalsha(
            sha,
            2,
            ...keys,
            rule,
            cost,
            Math.floor((START_MS + atMs) / 1000),
            (atMs % 1000) * 1000,
          ),
        ),
      );
      expect(requests.length).toBeGreaterThan(50);
      expect(replies.map(([allowed, , , , delayMs]) => [allowed === 1, delayMs])).toEqual(
        requests.map((request) => [isAdmitted(request), request.delayMs]),
      );
    }
  },
);

test("the call in the comment works as written, on Redis's own clock", async () => {
  const script = await exported('redis', '-a', 'sliding-log', '-l', '7', '-w', '1h', '--cost', '2');
  const replies = Array.from({ length: 5 }, () => runAsWritten(script));
  const subject = { name: 'api', policy: { algorithm: 'sliding-log', limit: 7, window: '1h' }, cost: 2 };
  expect(replies.filter(([allowed]) => allowed === 1)).toHaveLength(allAtOnce(subject, 5).served);
  expect(replies[0]).toEqual([1, 5, 0, 3_600_000, 0]);
  expect(replies[4][2]).toBeGreaterThan(3_500_000);
  expect(runAsWritten(script, 'user-8')[0]).toBe(1);
  const keys = await redis.keys('*');
  expect(keys).toContain('limit:{api:user-7}');
  for (const key of keys) expect(await redis.pttl(key)).toBeGreaterThan(0);
});

test('awkward names stay text, and each keeps a budget of its own', async () => {
  const names = [...AWKWARD_NAMES, 'a b', 'a_20_b', 'a:b'];
  for (const name of names) {
    const script = await exported('redis', '--policy', name, '-l', '1', '-w', '1h');
    expect([runAsWritten(script)[0], runAsWritten(script)[0]]).toEqual([1, 0]);
  }
  expect(await redis.keys('*')).toEqual(names.map(() => expect.stringMatching(/^limit:\{[\w-]+:user-7\}$/)));
});
