// Makes the root package: each workspace's build goes to dist/<folder>, and imports between workspaces become
// relative paths, so that every entry shares one copy of core.
const fs = require('node:fs');
const { dirname, join, relative, sep } = require('node:path');
const { root, readJson, published, relocate, pick } = require('./workspaces.cjs');

const SIBLING_IMPORT =
  /(\b(?:from|import|module)\s+|\b(?:import|require|require\.resolve)\()(['"])(@weirgate\/[\w-]+)([\w./-]*)\2/g;

function linkSiblings(file) {
  const source = fs.readFileSync(file, 'utf8');
  const linked = source.replace(SIBLING_IMPORT, (_, keyword, quote, name, subpath) => {
    const sibling = published.find(({ manifest }) => manifest.name === name);
    const target = pick(sibling?.manifest.exports[`.${subpath}`], ['require', 'default']);
    if (!target) throw new Error(`${file} imports ${name}${subpath}, which no published workspace exports.`);
    const path = relative(dirname(file), join(root, relocate(sibling, target))).replaceAll(sep, '/');
    return `${keyword}${quote}${path.startsWith('.') ? path : `./${path}`}${quote}`;
  });
  if (linked !== source) fs.writeFileSync(file, linked);
}

function assemble() {
  const dist = join(root, 'dist');
  fs.rmSync(dist, { recursive: true, force: true });
  for (const { path, folder } of published) {
    fs.cpSync(join(root, path, 'dist'), join(dist, folder), { recursive: true });
    // npm packs a licence only from the package's own folder.
    fs.copyFileSync(join(root, 'LICENSE'), join(root, path, 'LICENSE'));
  }
  for (const file of fs.readdirSync(dist, { recursive: true })) {
    if (/\.([cm]?js|d\.[cm]?ts)$/.test(file)) linkSiblings(join(dist, file));
  }
  for (const bin of Object.values(readJson('package.json').bin)) fs.chmodSync(join(root, bin), 0o755);
}

module.exports = { assemble };
