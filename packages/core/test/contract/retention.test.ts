// V8 makes a part of a string a view of the whole. A key that is kept must not keep its cookie, query or body alive.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { STORES, useStores } from './stores';

const { open, url } = useStores();

async function measure(settings) {
  const args = ['--expose-gc', join(__dirname, 'retention-worker.cjs'), JSON.stringify(settings)];
  const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 25_000 });
  return JSON.parse(stdout);
}

/** Within 0.05 on either side, so that a heap that shrinks cannot hide a leak. */
const about = (share) => expect.closeTo(share, 1);

test('the measure sees bodies that are kept', async () => {
  expect(await measure({ keeper: 'array' })).toEqual({ shareKept: about(1), recalled: true });
});

describe.each(STORES)('%s', (kind) => {
  const storeAt = (prefix) => (kind === 'redis' ? { redis: { url: url(), prefix } } : {});

  test.each([
    ['bucket', { limit: 10, window: '1d' }],
    ['log', { algorithm: 'sliding-log', limit: 10, window: '1d' }],
    ['quota', { limit: 1, window: 'calendar-month' }],
  ])('a %s keeps only its key', async (name, policy) => {
    expect(await measure({ keeper: 'consume', policy, ...storeAt(name) })).toEqual({
      shareKept: about(0),
      recalled: policy.limit - 1,
    });
  });

  test('a block keeps only its key', async () => {
    expect(await measure({ keeper: 'block', ...storeAt('block') })).toEqual({
      shareKept: about(0),
      recalled: 'blocked',
    });
  });
});

test("the admin page's list of refused clients keeps only their ids", async () => {
  expect(await measure({ keeper: 'admin', policy: { limit: 1, window: '1d' } })).toEqual({
    shareKept: about(0),
    recalled: expect.stringMatching(/^customer-\d+@example\.com$/),
  });
});

test('a key that is copied stays itself, whatever its characters', async () => {
  const { limiter } = open('memory', { p: { limit: 1, window: '1d' } });
  const keys = ['\ud83d', '\ud83e', '\ufffd', '😀', 'é'].map((start) => `${start}customer@example.com`);
  for (const key of keys) expect((await limiter.consume('p', key)).allowed).toBe(true);
  for (const key of keys) expect((await limiter.consume('p', key)).allowed).toBe(false);
});
