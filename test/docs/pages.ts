import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

export const root = resolve(__dirname, '../..');
export const read = (path: string) => readFileSync(join(root, path), 'utf8');
export const entriesOf = (folder: string) =>
  readdirSync(join(root, folder)).map((name) => join(folder, name));

/** The README, the manual, and the README of each example and package. */
export const pages = [
  'README.md',
  ...entriesOf('docs').filter((path) => path.endsWith('.md')),
  ...['examples', 'packages']
    .flatMap(entriesOf)
    .map((folder) => join(folder, 'README.md'))
    .filter((path) => existsSync(join(root, path))),
];

const FENCE = /^([ \t]*)(`{3,})(\w*).*\n([^]*?)^\1\2[ \t]*$/gm;

/** `line` is that of the opening fence. */
export function codeBlocks(markdown: string) {
  return [...markdown.matchAll(FENCE)].map((match) => ({
    language: match[3],
    code: match[4],
    line: markdown.slice(0, match.index).split('\n').length,
  }));
}

export const prose = (markdown: string) => markdown.replace(FENCE, '');
