import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pages, prose, read, root } from './pages';

const LINK = /\]\(<?([^\s)>]+)|^\[[^\]]+\]: +(\S+)|\b(?:src|href)="([^"]+)"/gm;

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page: string): string[] {
  const slugs = [...prose(read(page)).matchAll(/^#+ +(.+)$/gm)].map(([, heading]) =>
    heading
      .replace(/\]\(.*?\)/g, '')
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, index) => {
    const repeats = slugs.slice(0, index).filter((earlier) => earlier === slug).length;
    return repeats === 0 ? slug : `${slug}-${repeats}`;
  });
}

function resolves(page: string, link: string): boolean {
  const [path, anchor] = decodeURI(link).split('#');
  const target = path ? join(dirname(page), path) : page;
  if (!existsSync(join(root, target))) return false;
  return !anchor || !target.endsWith('.md') || anchorsOf(target).includes(anchor);
}

test.each(pages)('the relative links in %s resolve', (page) => {
  const text = prose(read(page)).replace(/`[^`\n]*`/g, '');
  const links = [...text.matchAll(LINK)].map((match) => match[1] ?? match[2] ?? match[3]);
  expect(links.filter((link) => !/^[a-z]+:/.test(link) && !resolves(page, link))).toEqual([]);
});

test('the README links to every page of the manual', () => {
  const readme = read('README.md');
  expect(pages.filter((page) => page.startsWith('docs/') && !readme.includes(page))).toEqual([]);
});
