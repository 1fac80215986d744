// The fields of the root package.json that follow from the workspaces. They are committed, because npm reads
// them before it runs any script. `npm run sync` rewrites them, and a test fails when they are stale.
const { writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { root, readJson, published, relocate, pick } = require('./workspaces.cjs');

/** Core's entries keep their names, and each other library gets its folder's. A command is only a `bin`. */
function deriveExports() {
  const entries = published
    .filter(({ manifest }) => !manifest.bin)
    .flatMap((workspace) =>
      Object.entries(workspace.manifest.exports)
        .filter(([subpath]) => subpath !== './package.json')
        .map(([subpath, target]) => [
          workspace.folder === 'core' ? subpath : `./${workspace.folder}${subpath.slice(1)}`,
          relocate(workspace, target),
        ]),
    );
  return { ...Object.fromEntries(entries), './package.json': './package.json' };
}

function deriveRanges(field) {
  const ranges = {};
  for (const { manifest } of published) {
    for (const [name, range] of Object.entries(manifest[field] ?? {})) {
      if (published.some((sibling) => sibling.manifest.name === name)) continue;
      if ((ranges[name] ??= range) !== range) {
        throw new Error(`${manifest.name} wants ${name}@${range}, but a sibling wants ${ranges[name]}.`);
      }
    }
  }
  return Object.fromEntries(Object.entries(ranges).sort(([a], [b]) => a.localeCompare(b, 'en')));
}

function deriveManifest() {
  const exports = deriveExports();
  const typesOf = (subpath) => pick(exports[subpath], ['require', 'types']);
  const subpathsWithTypes = Object.keys(exports).filter(
    (key) => key !== '.' && /^\.\/dist\/.*\.(d\.ts|json)$/.test(typesOf(key)),
  );
  const bins = published.map((workspace) => relocate(workspace, workspace.manifest.bin ?? {}));
  const peerDependencies = deriveRanges('peerDependencies');
  return {
    main: pick(exports['.'], ['require', 'default']),
    types: typesOf('.'),
    // npm writes a bin's path without the leading "./".
    bin: Object.fromEntries(bins.flatMap(Object.entries).map(([name, path]) => [name, path.slice(2)])),
    exports,
    imports: Object.assign(
      {},
      ...published.map((workspace) => relocate(workspace, workspace.manifest.imports ?? {})),
    ),
    // For projects whose module resolution predates `exports`, as Nest 10's does.
    typesVersions: {
      '*': Object.fromEntries(subpathsWithTypes.map((key) => [key.slice(2), [typesOf(key)]])),
    },
    dependencies: deriveRanges('dependencies'),
    peerDependencies,
    // An Express app must not be handed Nest, nor the reverse.
    peerDependenciesMeta: Object.fromEntries(
      Object.keys(peerDependencies).map((name) => [name, { optional: true }]),
    ),
  };
}

if (require.main === module) {
  const manifest = { ...readJson('package.json'), ...deriveManifest() };
  writeFileSync(join(root, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
}

module.exports = { deriveManifest };
