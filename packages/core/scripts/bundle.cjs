// Builds the JavaScript of every entry, on shared chunks. Against one file per module, it loads sooner, and
// lets V8 treat the engine's constants and functions as such, where it would look each up on an exports object.
const { isAbsolute, join } = require('node:path');
const { build } = require('rolldown');
const manifest = require('../package.json');

const root = join(__dirname, '..');
const entries = Object.values(manifest.exports)
  .flatMap((target) => target.default ?? [])
  .map((file) => /^\.\/dist\/(.+)\.js$/.exec(file)[1]);

build({
  cwd: root,
  // The schema is for `write-assets.cjs`.
  input: Object.fromEntries([...entries, 'config/schema'].map((name) => [name, `./src/${name}.ts`])),
  external: (id) => !id.startsWith('.') && !isAbsolute(id),
  platform: 'neutral',
  preserveEntrySignatures: 'exports-only',
  output: {
    dir: 'dist',
    format: 'cjs',
    esModule: true,
    strict: true,
    cleanDir: true,
    chunkFileNames: 'chunks/[name].js',
    codeSplitting: {
      groups: [{ name: 'engine', test: /src[\\/](algorithms|identity|limiter|policy|stores|support)[\\/]/ }],
    },
  },
}).catch((error) => {
  console.error(error);
  process.exit(1);
});
