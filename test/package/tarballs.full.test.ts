import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expectLimited, express, nest } from './consumers';
import { newProject, pack, root, run } from './projects';

const { published, readJson } = require('../../scripts/workspaces.cjs');

const manifest = readJson('package.json');
const names: string[] = ['weirgate', ...published.map((workspace: any) => workspace.manifest.name)];

let tarballs: Record<string, string>;
beforeAll(async () => {
  tarballs = await pack('.', ...published.map(({ path }: any) => path));
});

describe('the root package', () => {
  test.concurrent('limits Express 4 and Nest 10, under TypeScript 5', async () => {
    const project = await newProject(tarballs.weirgate, ...express(4), ...nest(10), 'typescript@5');
    await expectLimited(project, ['express', 'nestjs'], { oldResolution: true });
  });

  test.concurrent('limits Express 5 and Nest 11', async () => {
    const project = await newProject(tarballs.weirgate, ...express(5), ...nest(11));
    await expectLimited(project, ['express', 'nestjs']);
  });
});

describe('core with one adapter', () => {
  test.concurrent.each([
    ['express', express(5)],
    ['nestjs', nest(12)],
  ])('limits with @weirgate/%s', async (adapter, framework) => {
    const project = await newProject(
      tarballs['@weirgate/core'],
      tarballs[`@weirgate/${adapter}`],
      ...framework,
    );
    await expectLimited(project, [adapter], { scoped: true });
  });
});

describe('the root package with nothing beside it', () => {
  let project: string;
  beforeAll(async () => {
    project = await newProject(tarballs.weirgate);
  });

  test('brings no framework, no Redis client and no second core', () => {
    const unwanted = [...Object.keys(manifest.peerDependencies), '@weirgate'];
    expect(unwanted.filter((name) => existsSync(join(project, 'node_modules', name)))).toEqual([]);

    const dist = join(project, 'node_modules/weirgate/dist');
    const importsSibling = (file: string) =>
      /(from |require\(|import\()['"]@weirgate\/\w/.test(readFileSync(file, 'utf8'));
    const files = readdirSync(dist, { recursive: true }).map((file) => join(dist, String(file)));
    expect(files.filter((file) => /\.[jt]s$/.test(file) && importsSibling(file))).toEqual([]);
  });

  test('has a main entry that loads no library on Node, and of Node only its hash', async () => {
    const script = `
      const { prototype } = require('module'), load = prototype.require, asked = new Set();
      prototype.require = function (id) { asked.add(id); return load.call(this, id); };
      require('weirgate').createLimiter({ policies: { api: { limit: 1, window: '1m' } } })
        .consume('api', 'key').then(() => console.log(JSON.stringify([...asked])));`;
    const asked: string[] = JSON.parse(await run(project, 'node', '-e', script));
    expect(asked.filter((id) => !/^[.#]/.test(id))).toEqual(['weirgate', 'node:crypto']);
  });

  test("has a main entry that runs on a browser's globals once bundled, and hashes as Node does", async () => {
    writeFileSync(
      join(project, 'page.cjs'),
      `require('weirgate').createLimiter({ policies: { api: { limit: 1, window: '1m', by: () => {} } } })
        .consume('api', 'ada').then(({ limits }) => console.log(limits[0].key.id));`,
    );
    const rolldown = join(root, 'node_modules/.bin/rolldown');
    await run(project, rolldown, 'page.cjs', '--platform=browser', '--format=iife', '--file=bundled.js');
    const globals =
      '{ console, crypto: crypto.webcrypto, performance, TextEncoder, setTimeout, setInterval, queueMicrotask }';
    const script = `vm.runInNewContext(fs.readFileSync('bundled.js', 'utf8'), ${globals})`;
    const onNode = await run(project, 'node', 'page.cjs');
    expect(onNode).toMatch(/^[\da-f]{32}\n$/);
    expect(await run(project, 'node', '-e', script)).toBe(onNode);
  });

  test('loads the admin API only when it is asked for', async () => {
    const script = `
      const { rateLimit, adminRouter } = require('weirgate/express');
      const loaded = () => Object.keys(require.cache).some((file) => file.endsWith('admin.js'));
      const limit = rateLimit({ limit: 1, window: '1m' }), before = loaded();
      adminRouter(limit, { authorize: () => false });
      console.log(before, loaded());`;
    expect(await run(project, 'node', '-e', script)).toBe('false true\n');
  });

  test.each([
    ['core', ['fastest-levenshtein', 'ipaddr.js', 'valibot', 'yaml']],
    ['client', ['cockatiel', 'structured-headers', 'valibot']],
  ])('carries the licences of the libraries that are built into %s', (folder, libraries) => {
    const file = join(project, 'node_modules/weirgate/dist', folder, 'THIRD-PARTY-LICENSES.txt');
    const notices = readFileSync(file, 'utf8').split('\n---\n\n').slice(1);
    expect(notices.map((notice) => notice.split(' ')[0])).toEqual(libraries);
    for (const notice of notices) expect(notice).toMatch(/Copyright/i);
  });

  const needsNoPeer = Object.keys(manifest.exports).filter((key) => !/redis|express|nestjs|\.\w+$/.test(key));
  test.each(needsNoPeer)('gives require and import the same names from %s', async (subpath) => {
    const script = `
      const id = 'weirgate${subpath.slice(1)}', names = Object.keys(require(id));
      import(id).then((esm) => console.log(names.length > 0, names.filter((name) => !(name in esm))));`;
    expect(await run(project, 'node', '-e', script)).toBe('true []\n');
  });

  test('ships the alert rules and the JSON Schema', async () => {
    const read = (id: string) =>
      run(project, 'node', '-p', `fs.readFileSync(require.resolve('${id}'), 'utf8')`);
    expect(await read('weirgate/metrics/alerts.yml')).toContain('groups:');
    expect(JSON.parse(await read('weirgate/config/schema.json'))).toHaveProperty('properties.policies');
  });

  test('has the weirgate command', async () => {
    expect(await run(project, 'node_modules/.bin/weirgate', '--version')).toBe(`${manifest.version}\n`);
  });
});

describe.each(names)('the tarball of %s', (name) => {
  const tool = (program: string, ...args: string[]) => run(root, `node_modules/.bin/${program}`, ...args);

  test.concurrent('holds the licence, and is clean for publint and attw', async () => {
    expect(await run(root, 'tar', '-tf', tarballs[name])).toContain('package/LICENSE');
    expect(await tool('publint', 'run', '--strict', '--level', 'warning', tarballs[name])).toContain(
      'All good',
    );
    expect(await tool('attw', '--no-definitely-typed', tarballs[name])).toContain('No problems found');
  });
});
