// Brings a checkout up to date, from a fresh clone on: installs, builds and assembles the root package. Each
// step is quick when nothing has changed. With --all it builds the private workspaces too.
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { join } = require('node:path');
const { assemble } = require('./assemble.cjs');
const { root, readJson, published } = require('./workspaces.cjs');

function run(command) {
  // Output goes to stderr, so that `npm pack --json` stays JSON. An outer npm's settings, such as --dry-run or
  // --workspace, are not meant for these commands.
  const outer = /^npm_config_(dry_run|json|global|prefix|local_prefix|workspaces?|install_links)$/;
  const inherited = Object.entries(process.env).filter(([name]) => !outer.test(name));
  const env = { ...Object.fromEntries(inherited), TURBO_TELEMETRY_DISABLED: '1' };
  const { status } = spawnSync(command, { cwd: root, env, shell: true, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

function isInstalled() {
  const record = 'node_modules/.package-lock.json';
  if (!fs.existsSync(join(root, record))) return false;
  const installed = readJson(record).packages;
  return Object.entries(readJson('package-lock.json').packages).every(
    ([path, { version, optional, devOptional }]) =>
      path === '' || optional || devOptional || (path in installed && installed[path].version === version),
  );
}

/** Lets the examples import `weirgate` here as they do once they are copied out. */
function linkExamples() {
  const link = join(root, 'examples/node_modules/weirgate');
  fs.mkdirSync(join(link, '..'), { recursive: true });
  fs.rmSync(link, { force: true });
  fs.symlinkSync(process.platform === 'win32' ? root : '../..', link, 'junction');
}

if (!isInstalled()) run('npm install --include=dev --ignore-scripts --no-save --no-audit --no-fund');
const filters = process.argv.includes('--all')
  ? []
  : published.map(({ manifest }) => `--filter=${manifest.name}`);
run(`node node_modules/turbo/bin/turbo run build --output-logs=errors-only ${filters.join(' ')}`);
assemble();
linkExamples();
