import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeBlocks, pages, read, root } from './pages';

const WRONG_PAGE = [
  'The same run must find the mistake on line 5.',
  '',
  '```ts',
  "import { createLimiter } from 'weirgate';",
  "createLimiter({ policies: { api: { limmit: 5, window: '1m' } } });",
  '```',
].join('\n');

const blocks = [...pages, 'wrong.md'].flatMap((page) => {
  const markdown = page === 'wrong.md' ? WRONG_PAGE : existsSync(join(root, page)) ? read(page) : '';
  return codeBlocks(markdown)
    .filter(({ language }) => ['ts', 'typescript'].includes(language))
    .map((block) => ({ page, ...block }));
});

let errors: string[];

beforeAll(() => {
  if (!existsSync(join(root, 'dist'))) throw new Error('The package is not built. Run: npm run build');
  // Inside the checkout, "weirgate" resolves through the root package's own exports to its build.
  mkdirSync(join(root, '.cache'), { recursive: true });
  const folder = mkdtempSync(join(root, '.cache/docs-'));
  blocks.forEach(({ code, line }, index) =>
    writeFileSync(join(folder, `${index}.ts`), '\n'.repeat(line) + code),
  );
  const project = {
    extends: '../../tsconfig.json',
    compilerOptions: { noEmit: true, declaration: false, module: 'preserve', moduleDetection: 'force' },
    include: ['*.ts'],
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(project));
  const { stdout, stderr } = spawnSync(process.execPath, [require.resolve('typescript/bin/tsc')], {
    cwd: folder,
    encoding: 'utf8',
  });
  rmSync(folder, { recursive: true });
  errors = (stdout + stderr)
    .split(/\n(?! )/)
    .filter(Boolean)
    .map((error) =>
      error.replace(/^(\d+)\.ts\((\d+),\d+\)/, (_, index, line) => `${blocks[index].page}:${line}`),
    );
}, 300_000);

test('every TypeScript block in the docs type-checks against the built package', () => {
  expect(blocks.length).toBeGreaterThan(1);
  expect(errors.filter((error) => !error.startsWith('wrong.md'))).toEqual([]);
});

test('a block with a mistake is caught, at its line', () => {
  expect(errors).toContainEqual(expect.stringMatching(/^wrong\.md:5: .*limmit/s));
});
