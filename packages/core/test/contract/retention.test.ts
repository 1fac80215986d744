// V8 makes a part of a string a view of the whole. A key that is kept must not keep its cookie, query or body alive.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { Recorder } from '../../src/admin/traffic/recorder';
import { STORES, useStores } from './stores';

const CLIENTS = 500;
const BODY_BYTES = 100_000;
const { open } = useStores();

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

const nameOf = (client) => `customer-${client}@example.com`;

/** The share of the bodies that is still in memory after each has had a name cut from it and passed to `keep`. */
async function shareKeptBy(keep) {
  collectGarbage();
  const beforeBytes = process.memoryUsage().heapUsed;
  for (let client = 0; client < CLIENTS; client++) {
    const body = Buffer.from('x'.repeat(BODY_BYTES) + nameOf(client)).toString();
    await keep(body.slice(BODY_BYTES));
  }
  collectGarbage();
  return (process.memoryUsage().heapUsed - beforeBytes) / (CLIENTS * BODY_BYTES);
}

test('the measure sees bodies that are kept', async () => {
  const names = [];
  expect(await shareKeptBy((name) => names.push(name))).toBeGreaterThan(0.8);
  expect(names).toHaveLength(CLIENTS);
});

describe.each(STORES)('%s', (kind) => {
  test.each([
    ['a bucket', { limit: 10, window: '1d' }],
    ['a log', { algorithm: 'sliding-log', limit: 10, window: '1d' }],
    ['a spent quota', { limit: 1, window: 'calendar-month' }],
  ])('%s keeps only its key', async (_, policy) => {
    const { limiter } = open(kind, { p: policy });
    expect(await shareKeptBy((user) => limiter.consume('p', { user }))).toBeLessThan(0.2);
    expect((await limiter.peek('p', { user: nameOf(7) })).remaining).toBe(policy.limit - 1);
  });

  test('a block keeps only its key', async () => {
    const { limiter } = open(kind, { p: { limit: 10, window: '1d' } });
    expect(await shareKeptBy((name) => limiter.block('p', name, '1h'))).toBeLessThan(0.2);
    expect((await limiter.consume('p', nameOf(7))).reason).toBe('blocked');
  });
});

test("the admin page's list of refused clients keeps only their ids", async () => {
  const recorder = new Recorder();
  const nowMs = Date.UTC(2030, 0, 1);
  const refuse = (id) =>
    recorder.record('refused', { policy: 'p', reason: 'rate', key: { kind: 'user', id } }, nowMs);
  expect(await shareKeptBy(refuse)).toBeLessThan(0.2);
  expect(recorder.report(nowMs).refused[0].id).toMatch(/^customer-\d+@example\.com$/);
});

test('a key that is copied stays itself, whatever its characters', async () => {
  const { limiter } = open('memory', { p: { limit: 1, window: '1d' } });
  const keys = ['\ud83d', '\ud83e', '\ufffd', '😀', 'é'].map((start) => start + nameOf(1));
  for (const key of keys) expect((await limiter.consume('p', key)).allowed).toBe(true);
  for (const key of keys) expect((await limiter.consume('p', key)).allowed).toBe(false);
});
