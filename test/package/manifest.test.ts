const { deriveManifest } = require('../../scripts/manifest.cjs');
const { published, readJson } = require('../../scripts/workspaces.cjs');

const manifest = readJson('package.json');

test.each(Object.entries(deriveManifest()))(
  'the root package\'s "%s" agrees with the workspaces (to fix: npm run sync)',
  (field, derived) => expect(manifest[field]).toEqual(derived),
);

test.each<any>(published)(
  '$path has the version of the root, and asks its siblings for the same',
  (workspace) => {
    const { version, dependencies = {} } = workspace.manifest;
    const siblings = Object.keys(dependencies).filter((name) => name.startsWith('@weirgate/'));
    expect(new Set([version, ...siblings.map((name) => dependencies[name])])).toEqual(
      new Set([manifest.version]),
    );
  },
);
