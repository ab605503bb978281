// Lays the public API out as the pages of docs/reference/api, which are both the reference and the report that tests hold us to.
import { join } from 'node:path';
import { root } from '../programs.js';

/** @import { EntryPoint, Item } from './surface.js' */

export const API_FOLDER = join(root, 'docs/reference/api');

const NOTICE = '<!-- Generated from the doc comments by `npm run api`. -->';
const UNEXPORTED = 'Not exported, but used above';
const TITLES = { function: 'Functions', class: 'Classes', constant: 'Constants', type: 'Types' };

/** @param {string} specifier */
const fileOf = (specifier) => `${specifier.split('/').slice(1).join('-')}.md`;

/** @type {(a: { name: string }, b: { name: string }) => number} */
const byName = (a, b) => a.name.localeCompare(b.name, 'en');

/**
 * The text of each page by its file's name.
 * @param {EntryPoint[]} entryPoints
 */
export function renderPages(entryPoints) {
  const { sectionsOf, places } = arrange(entryPoints);
  const pages = new Map([['README.md', renderIndex(entryPoints)]]);
  for (const entryPoint of entryPoints) {
    const { specifier, exports } = entryPoint;
    const file = fileOf(specifier);
    /** @type {(item: Item, text?: string) => string} */
    const link = (item, text = item.name) => `[${text}](${places.get(item)?.replace(`${file}#`, '#')})`;
    const contents = Object.entries(TITLES).flatMap(([kind, title]) => {
      const links = exports
        .filter(({ item }) => item.kind === kind)
        .sort(byName)
        .map(({ name, item, isTypeOnly }) => `${link(item, name)}${isTypeOnly ? ' (as a type only)' : ''}`);
      return links.length > 0 ? `**${title}:**\n${links.join(',\n')}` : [];
    });
    const body = (sectionsOf.get(entryPoint) ?? []).flatMap(({ title, items }) => [
      `## ${title}`,
      ...items.flatMap(({ name, comment, code, uses }) => {
        // Nearly everything takes or gives a tensor.
        const links = uses.filter((used) => used.name !== 'Tensor').map((used) => link(used));
        return [
          `### ${name}`,
          comment,
          `\`\`\`ts\n${code}\n\`\`\``,
          links.length > 0 ? `See ${links.join(', ')}.` : '',
        ];
      }),
    ]);
    pages.set(file, `${[NOTICE, `# ${specifier}`, ...contents, ...body].filter(Boolean).join('\n\n')}\n`);
  }
  return pages;
}

/**
 * Puts each item on the first page that exports it, or else on the first that uses it.
 * @param {EntryPoint[]} entryPoints
 */
function arrange(entryPoints) {
  const exported = new Set(entryPoints.flatMap(({ exports }) => exports.map(({ item }) => item)));
  /** @type {Map<Item, string>} */
  const places = new Map();
  /** @type {Map<EntryPoint, { title: string, items: Item[] }[]>} */
  const sectionsOf = new Map();
  for (const entryPoint of entryPoints) {
    const own = new Set(entryPoint.exports.map(({ item }) => item).filter((item) => !places.has(item)));
    // The loop also visits what it adds.
    for (const { uses } of own) for (const used of uses) if (!exported.has(used) && !places.has(used)) own.add(used);
    const titleOf = (/** @type {Item} */ item) => (exported.has(item) ? TITLES[item.kind] : UNEXPORTED);
    const sections = [...Object.values(TITLES), UNEXPORTED]
      .map((title) => ({ title, items: [...own].filter((item) => titleOf(item) === title).sort(byName) }))
      .filter(({ items }) => items.length > 0);
    sectionsOf.set(entryPoint, sections);

    // GitHub's anchors ignore case, and number the repeats: `scope`, then `Scope` as scope-1.
    const seen = new Map();
    for (const item of sections.flatMap(({ items }) => items)) {
      const anchor = item.name.toLowerCase();
      const repeats = seen.get(anchor) ?? 0;
      seen.set(anchor, repeats + 1);
      places.set(item, `${fileOf(entryPoint.specifier)}#${anchor}${repeats ? `-${repeats}` : ''}`);
    }
  }
  return { sectionsOf, places };
}

/** @param {EntryPoint[]} entryPoints */
function renderIndex(entryPoints) {
  const links = entryPoints
    .map(({ specifier }) => specifier)
    .sort()
    .map((specifier) => `- [\`${specifier}\`](${fileOf(specifier)})`);
  return `${NOTICE}

# API reference

A page for each entry point, with every name that it exports. An op whose first argument is a tensor is also a
[method](core.md#tensormethods) of tensors.

${links.join('\n')}
`;
}
