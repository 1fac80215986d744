const { readFileSync } = require('node:fs');
const { basename, join } = require('node:path');

const root = join(__dirname, '..');
const readJson = (...path) => JSON.parse(readFileSync(join(root, ...path), 'utf8'));

/** The workspaces that users install, and that the root package is made of. */
const published = readJson('package.json')
  .workspaces.map((path) => ({ path, folder: basename(path), manifest: readJson(path, 'package.json') }))
  .filter(({ manifest }) => !manifest.private);

/** Where a workspace's `./dist/x` lies in the root package. */
function relocate({ folder, manifest }, target) {
  if (typeof target !== 'string') {
    const entries = Object.entries(target).map(([key, value]) => [
      key,
      relocate({ folder, manifest }, value),
    ]);
    return Object.fromEntries(entries);
  }
  const inside = /^(?:\.\/)?dist\/(.*)/.exec(target);
  if (!inside)
    throw new Error(`${manifest.name} names ${target}, but only its dist/ reaches the root package.`);
  return `./dist/${folder}/${inside[1]}`;
}

/** The file that an `exports` entry gives under one of `conditions`, which are tried in the entry's order. */
function pick(target, conditions) {
  if (typeof target !== 'object') return target;
  const condition = Object.keys(target).find((key) => conditions.includes(key));
  return condition && pick(target[condition], conditions);
}

module.exports = { root, readJson, published, relocate, pick };
