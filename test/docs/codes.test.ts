import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { entriesOf, read, root } from './pages';

// An environment variable has the same prefix, but is no code.
const CODE = /(?<!env\.|env\('|\$)\bWEIRGATE_[A-Z0-9_]*[A-Z0-9]\b/g;

const codesIn = (paths: string[]) =>
  [...new Set(paths.flatMap((path) => read(path).match(CODE) ?? []))].sort();

const inSource = codesIn(
  entriesOf('packages')
    .map((folder) => join(folder, 'src'))
    .flatMap((src) =>
      readdirSync(join(root, src), { recursive: true }).map((file) => join(src, String(file))),
    )
    .filter((path) => path.endsWith('.ts')),
);

test('docs/codes.md explains every code in the source', () => {
  const documented = codesIn(['docs/codes.md']);
  expect(inSource).not.toEqual([]);
  expect(inSource.filter((code) => !documented.includes(code))).toEqual([]);
});

test('every code in docs/codes.md is in the source', () => {
  expect(codesIn(['docs/codes.md']).filter((code) => !inSource.includes(code))).toEqual([]);
});
