import { appendFileSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createLimiter } from '@weirgate/core';
import { loadConfig, watchConfig } from '@weirgate/core/config';
import { engineOf } from '@weirgate/core/internal';
import { scratchFolder } from './files';

const { folder, save } = scratchFolder();
const yaml = (limit, more = '') => `policies:\n  api:\n    window: 1h\n    limit: ${limit}\n${more}`;

let limiter;
let logger;
afterEach(() => limiter.close());

/** `next()` resolves with the next reload's config or error. */
function watch(file, withCode = (policies) => policies, interval = '10ms') {
  logger = { info: jest.fn(), warn: jest.fn(), error: jest.fn() };
  limiter = createLimiter({ policies: withCode(loadConfig(file).policies), logger });
  const outcomes: any[] = [];
  let wake = () => {};
  const report = (outcome) => (outcomes.push(outcome), wake());
  const stop = watchConfig(file, limiter, { interval, onReload: report, onError: report });
  const next = async () => {
    if (outcomes.length === 0) await new Promise<void>((resolve) => (wake = resolve));
    return outcomes.shift();
  };
  return { next, stop };
}

const limitNow = async () => (await limiter.peek('api', 'k')).limits[0].limit;
const codes = (level) => logger[level].mock.calls.map(([{ code }]) => code);

test('a change applies and keeps what was spent', async () => {
  const { next } = watch(save('plain.yaml', yaml(5)));
  await limiter.consume('api', 'k', { cost: 4 });
  save('plain.yaml', yaml(7));
  expect(await next()).toEqual({ policies: { api: { limit: 7, window: '1h' } } });
  expect((await limiter.peek('api', 'k')).remaining).toBe(3);
  expect(logger.info.mock.calls).toEqual([
    [{ code: 'WEIRGATE_RELOADED' }, expect.stringContaining('changed: api.')],
  ]);
  expect(codes('warn')).toEqual([]);
});

test("follows an editor's saves by rename, time after time", async () => {
  const file = save('renamed.yaml', yaml(1));
  const { next } = watch(file);
  for (const limit of [2, 3, 4]) {
    renameSync(save('renamed.yaml.tmp', yaml(limit)), file);
    await next();
    expect(await limitNow()).toBe(limit);
  }
});

test('follows the link swap by which Kubernetes updates a ConfigMap', async () => {
  const publish = (limit) => {
    mkdirSync(join(folder, `..v${limit}`));
    writeFileSync(join(folder, `..v${limit}/map.yaml`), yaml(limit));
    symlinkSync(`..v${limit}`, join(folder, '..data_tmp'));
    renameSync(join(folder, '..data_tmp'), join(folder, '..data'));
    rmSync(join(folder, `..v${limit - 1}`), { recursive: true, force: true });
  };
  publish(1);
  symlinkSync('..data/map.yaml', join(folder, 'map.yaml'));
  const { next } = watch(join(folder, 'map.yaml'));
  for (const limit of [2, 3]) {
    publish(limit);
    await next();
    expect(await limitNow()).toBe(limit);
  }
});

test('a file that is still being written is not read, though each part of it is valid', async () => {
  const file = save('slow.yaml', yaml(5));
  const { next } = watch(file, undefined, '40ms');
  save('slow.yaml', yaml(1).trimEnd());
  // These timers are shorter than the watcher's, so one runs between any two of its looks however busy the machine is.
  for (let i = 0; i < 9; i++) {
    await new Promise((resolve) => setTimeout(resolve, 20));
    appendFileSync(file, '0');
  }
  expect((await next()).policies.api.limit).toBe(1e9);
});

test.each([
  ['a typo', yaml(9, '    capcity: 3\n'), /bad\.yaml:5:5: policies\.api\.capcity: .*"capacity"/],
  ['an empty file', '', /the file is empty/],
  ['a lost policy', 'policies:\n  other: { limit: 1, window: 1s }\n', /policies\.api: it is missing/],
  ['a deleted file', undefined, /no such file/],
])('%s keeps the old policies and says so, and the next good file applies', async (_, content, message) => {
  const file = save('bad.yaml', yaml(5));
  const { next } = watch(file);
  if (content === undefined) rmSync(file);
  else save('bad.yaml', content);
  expect((await next()).message).toMatch(message);
  expect(await limitNow()).toBe(5);
  save('bad.yaml', yaml(6));
  await next();
  expect(await limitNow()).toBe(6);
  expect(logger.error.mock.calls).toEqual([
    [{ code: 'WEIRGATE_RELOAD_FAILED' }, expect.stringMatching(message)],
  ]);
});

test('what only code gave outlives every reload', async () => {
  const by = (request) => request.body.email;
  const coded = { limit: 1, window: '1s' };
  const { next } = watch(save('code.yaml', yaml(5, '    by: ip\n')), (policies) => ({
    api: { ...policies.api, by, onStoreFailure: 'closed' },
    coded,
  }));
  const engine = engineOf(limiter);
  engine.define('inline', coded, 'a route');

  save('code.yaml', yaml(6, '    by: user\n    onStoreFailure: open\n'));
  await next();
  expect(engine.policy('api').source).toEqual({ limit: 6, window: '1h', by, onStoreFailure: 'open' });
  save('code.yaml', yaml(7));
  await next();
  expect(engine.policy('api').source).toEqual({ limit: 7, window: '1h', by, onStoreFailure: 'closed' });
  expect(engine.policies().map(({ name }) => name)).toEqual(['api', 'coded', 'inline']);
  expect(codes('warn')).toEqual([]);
});

test('an option that the file drops goes back to its default', async () => {
  const { next } = watch(save('mode.yaml', yaml(5, '    mode: shadow\n')));
  save('mode.yaml', yaml(5));
  await next();
  expect(engineOf(limiter).policy('api').mode).toBe('enforce');
});

test('says when code and file disagree at the start', async () => {
  watch(save('both.yaml', yaml(5)), (policies) => ({ api: { ...policies.api, limit: 99 } }));
  expect(codes('warn')).toEqual(['WEIRGATE_FILE_DIFFERS']);
  expect(await limitNow()).toBe(5);
});

test('says which changes need a restart', async () => {
  const { next } = watch(save('deny.yaml', yaml(5)));
  save('deny.yaml', yaml(6, 'deny: [192.0.2.1]\n'));
  await next();
  expect(await limitNow()).toBe(6);
  expect(logger.warn.mock.calls).toEqual([
    [{ code: 'WEIRGATE_RESTART_NEEDED' }, expect.stringContaining('deny')],
  ]);
});

test('stops when told to', async () => {
  const file = save('stop.yaml', yaml(5));
  const { stop } = watch(file);
  const witness = createLimiter({ ...loadConfig(file), logger });
  stop();
  await new Promise((onReload) => {
    watchConfig(file, witness, { interval: '50ms', onReload });
    save('stop.yaml', yaml(6));
  });
  await witness.close();
  expect(await limitNow()).toBe(5);
});
