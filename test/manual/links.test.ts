import { existsSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../../scripts/programs.js';
import { PAGES, read, tokensOf } from './pages.js';

const pages = [...PAGES, ...readdirSync(join(root, 'docs/reference/api')).map((file) => `docs/reference/api/${file}`)];
const tokens = new Map(pages.map((page) => [page, tokensOf(read(page))]));
const anchors = new Set(pages.flatMap((page) => anchorsOf(page).map((anchor) => `${page}#${anchor}`)));

/** As GitHub makes them from the headings. */
function anchorsOf(page: string): string[] {
  const slugs = (tokens.get(page) ?? [])
    .filter((_, index, all) => all[index - 1]?.type === 'heading_open')
    .map(({ content }) => content.toLowerCase().replace(/[^\p{L}\d_ -]/gu, ''))
    .map((words) => words.replaceAll(' ', '-'));
  return slugs.map((slug, index) => {
    const repeats = slugs.slice(0, index).filter((earlier) => earlier === slug).length;
    return repeats > 0 ? `${slug}-${repeats}` : slug;
  });
}

function leadsSomewhere(page: string, link: string): boolean {
  const [file, anchor] = link.split('#');
  const path = file ? posix.join(posix.dirname(page), file) : page;
  return anchor && tokens.has(path) ? anchors.has(`${path}#${anchor}`) : existsSync(join(root, path));
}

const links = [...tokens].flatMap(([page, blocks]) =>
  blocks
    .flatMap(({ children }) => children ?? [])
    .flatMap((token) => token.attrGet('href') ?? token.attrGet('src') ?? [])
    .filter((link) => !/^\w+:/.test(link))
    .map((link) => ({ page, link })),
);

test("a package's README links to no file, since on a registry it stands alone", () => {
  expect(links.filter(({ page, link }) => page.startsWith('packages/') && !link.startsWith('#'))).toEqual([]);
});

test('every link within the repository leads somewhere', () => {
  expect(links.length).toBeGreaterThan(100);
  expect(links.filter(({ page, link }) => !leadsSomewhere(page, link))).toEqual([]);
});
