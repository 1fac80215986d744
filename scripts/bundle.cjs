// Builds the JavaScript of the workspace that it is run in: a file for each entry, on shared chunks. Against one
// file per module, it loads sooner, and lets V8 treat constants and functions as such, where it would look each up
// on an exports object. Its arguments name further entries, as paths below src/ without the extension.
const fs = require('node:fs');
const { isBuiltin } = require('node:module');
const { join } = require('node:path');
const { build } = require('rolldown');
const { pick } = require('./workspaces.cjs');

/**
 * Libraries that take far longer to load than the part that we use, and so are built in. Those that our type
 * declarations name stay in `dependencies`; the others are `devDependencies`.
 */
const BUILT_IN = ['cockatiel', 'fastest-levenshtein', 'ipaddr.js', 'structured-headers', 'valibot', 'yaml'];
/** Where the compiler takes its helpers for decorators from. */
const HELPERS = '@oxc-project/runtime';

/** What every user of core loads is one file. */
const ENGINE = {
  name: 'engine',
  test: /src[\\/](algorithms|identity|limiter|policy|stores|support)[\\/]|[\\/]valibot[\\/]/,
};

const manifest = JSON.parse(fs.readFileSync('package.json', 'utf8'));
const packageOf = (id) => /^(?:@[^/]+\/)?[^/]+/.exec(id)[0];
const isBare = (id) => /^[@#a-z]/.test(id) && !/^[a-z]:[\\/]/i.test(id);
const leavesOf = (target) =>
  typeof target === 'string' ? [target] : Object.values(target).flatMap(leavesOf);
const nameOf = (file) => /^(?:\.\/)?dist\/(.+)\.js$/.exec(file)?.[1] ?? [];

/** A `require()` in our own source loads late on purpose. It must stand in an entry, and name another. */
const lateModules = {
  name: 'late-modules',
  resolveId: (id, importer, { kind }) =>
    kind === 'require-call' && !importer.includes('node_modules') ? { id, external: true } : null,
};

/** The licences of the libraries that were built in travel with them. */
const licences = {
  name: 'licences',
  generateBundle(_options, bundle) {
    const ids = Object.values(bundle).flatMap((chunk) => chunk.moduleIds ?? []);
    const folders = ids.flatMap((id) => /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(id) ?? []);
    const notices = [...new Set(folders)].sort().map((folder) => {
      const { name, version } = JSON.parse(fs.readFileSync(join(folder, 'package.json'), 'utf8'));
      const file = fs.readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
      if (!file) throw new Error(`${name} has no licence file, so it can't be built in.`);
      return `${name} ${version}\n\n${fs.readFileSync(join(folder, file), 'utf8').trim()}\n`;
    });
    if (notices.length === 0) return;
    const source = ['The files in this folder include code from these libraries.\n', ...notices].join(
      '\n---\n\n',
    );
    this.emitFile({ type: 'asset', fileName: 'THIRD-PARTY-LICENSES.txt', source });
  },
};

function bundle(names, output) {
  return build({
    input: Object.fromEntries(names.map((name) => [name, `./src/${name}.ts`])),
    external: (id) => isBuiltin(id) || (isBare(id) && ![...BUILT_IN, HELPERS].includes(packageOf(id))),
    platform: 'neutral',
    resolve: { mainFields: ['module', 'main'] },
    preserveEntrySignatures: 'exports-only',
    plugins: [lateModules, licences],
    output: {
      cleanDir: true,
      chunkFileNames: '[name].chunk.js',
      comments: { jsdoc: false },
      codeSplitting: { groups: manifest.name === '@weirgate/core' ? [ENGINE] : [] },
      ...output,
    },
  });
}

async function main() {
  const files = [
    ...Object.values(manifest.exports).map((target) => pick(target, ['require', 'default'])),
    ...leavesOf({ ...manifest.imports, ...manifest.bin }),
  ];
  const names = [...files.flatMap(nameOf), ...process.argv.slice(2)];
  await bundle(names, { dir: 'dist', format: 'cjs', esModule: true, strict: true });
  if (!manifest.exports['.'].import) return;
  await bundle(names, { dir: 'dist/esm', format: 'esm' });
  fs.writeFileSync('dist/esm/package.json', JSON.stringify({ type: 'module' }));
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
