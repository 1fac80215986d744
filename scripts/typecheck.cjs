// Type-checks the source of every package and example, each under its own settings. Tests carry no types.
const { spawnSync } = require('node:child_process');
const { existsSync, readdirSync } = require('node:fs');
const { join } = require('node:path');
const { root } = require('./workspaces.cjs');

const projects = ['packages', 'examples']
  .flatMap((parent) => readdirSync(join(root, parent)).map((name) => join(parent, name)))
  .filter((project) => existsSync(join(root, project, 'tsconfig.json')));

for (const project of projects) {
  console.log(`tsc ${project}`);
  const args = [require.resolve('typescript/bin/tsc'), '--noEmit', '-p', project];
  if (spawnSync(process.execPath, args, { cwd: root, stdio: 'inherit' }).status !== 0) process.exitCode = 1;
}
