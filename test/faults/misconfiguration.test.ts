// Faults that waiting does not mend are loud.
import { createServer } from 'node:http';
import { inspect } from 'node:util';
import { redisStore } from '@weirgate/core/redis';
import { Redis } from 'ioredis';
import { freePort } from '../support/ports';
import { startRedis } from '../support/redis';
import { afterTest, API, connected, forTest, keep, open, PATIENT, proxiedRedis, until } from './harness';

const CODE = 'WEIRGATE_STORE_MISCONFIGURED';
const PASSWORD = ['--requirepass', 'right'];
const withUser = (user) => (url) => url.replace('//', `//${user}@`);

async function expectLoud(target, advice) {
  const limiter = open(target, API, { ...PATIENT, instances: 1 });
  const error = await limiter.ready().then(
    () => undefined,
    (thrown) => thrown,
  );
  expect(error).toMatchObject({ code: CODE, message: expect.stringMatching(advice) });
  expect(limiter.logs).toEqual([{ level: 'error', code: CODE, message: error.message }]);
  expect(inspect(error, { depth: 9 })).not.toContain('s3cret');
  expect(await limiter.consume('api', 'k')).toMatchObject({ allowed: true, degraded: true });
}

test.each([
  ['a wrong password', PASSWORD, withUser(':s3cret'), /password/],
  [
    'a wrong password on a client',
    PASSWORD,
    (url) => keep(new Redis(url, { password: 's3cret' })),
    /password/,
  ],
  ['no password', PASSWORD, String, /password/],
  ['EVAL renamed', ['--rename-command', 'EVAL', ''], String, /scripts allowed/],
  ['EVALSHA renamed', ['--rename-command', 'EVALSHA', ''], String, /scripts allowed/],
  [
    'scripts forbidden',
    '--user app on >s3cret ~* +@all -@scripting'.split(' '),
    withUser('app:s3cret'),
    /Give the user/,
  ],
  [
    'one command forbidden',
    '--user app on >s3cret ~* +@all -zrange'.split(' '),
    withUser('app:s3cret'),
    /Give the user/,
  ],
  [
    'other keys only',
    '--user app on >s3cret ~app:* +@all'.split(' '),
    withUser('app:s3cret'),
    /Give the user/,
  ],
  ['no such database', [], (url) => `${url}/99`, /database number/],
])('%s', async (_, args, target, advice) => {
  const redis = await forTest(startRedis({ args }));
  await expectLoud(target(redis.url), advice);
});

test('a port that is not Redis', async () => {
  const port = await freePort();
  const server = createServer().listen(port, '127.0.0.1');
  afterTest(() => server.close());
  await expectLoud(`redis://127.0.0.1:${port}`, /does not look like Redis/);
});

test('a password that changes is reported, and the store returns once it is mended', async () => {
  const { redis, proxy } = await proxiedRedis();
  const limiter = await connected(proxy.url, API, PATIENT);
  await redis.admin.config('SET', 'requirepass', 'new');
  proxy.cut();
  await until(() => limiter.codes().includes(CODE));
  await redis.admin.config('SET', 'requirepass', '');
  await limiter.up();
  expect(await limiter.left('k')).toBe(100);
});

test.each([
  undefined,
  '',
  'localhost:6379',
  'http://127.0.0.1:6379',
  '"redis://127.0.0.1"',
  'redis://',
  'redis://127.0.0.1:99999',
  'redis://127.0.0.1/limits',
  'redis://:s3cret/x@127.0.0.1',
  'redis://app:12#s3cret@127.0.0.1',
  'redis://:s3cret%zz@127.0.0.1',
  { host: '127.0.0.1' },
])('%j is refused at start-up', (target: any) => {
  expect(() => redisStore(target)).toThrow(/^redisStore: (?!.*s3cret).*WEIRGATE_/);
});

test('a URL may have a newline, an encoded password and a database', async () => {
  const redis = await forTest(startRedis({ args: ['--requirepass', 'p@ss/#%'] }));
  const url = `${withUser(`:${encodeURIComponent('p@ss/#%')}`)(redis.url)}/3`;
  await (await connected(`${url}\n`, API, PATIENT)).consume('api', 'k');
  expect(await keep(new Redis(url)).exists('wg:{key:k}:api')).toBe(1);
});
