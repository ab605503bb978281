// docs/reference/api is the reference and the report in one: the API cannot change unless those pages do.
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { API_FOLDER, renderPages } from '../../scripts/api/pages.js';
import { readEntryPoints } from '../../scripts/api/surface.js';
import { read } from './pages.js';

const REMEDY = 'If the change is meant, run `npm run api` and commit docs/reference/api';

const entryPoints = readEntryPoints();
const pages = renderPages(entryPoints);

/** The exported names and the lines of the declarations, each under its name and without comments. */
function promisesOf(page: string): string[] {
  const names = page.split('\n## ')[0].match(/^\[\w+\]\(.*?\)( \(.*\))?/gm) ?? [];
  const declared = [...page.matchAll(/^### (\w+)$.*?^```ts\n(.*?)\n```/gms)].flatMap(([, name, code]) =>
    code
      .replace(/\/\*\*.*?\*\//gs, '')
      .split(/\n|(?<=',) /)
      .flatMap((line) => (line.trim() ? `${name}: ${line.trim()}` : [])),
  );
  return [...names.map((link) => `export ${link.replace(/\[(\w+)\]\(.*?\)/, '$1')}`), ...declared];
}

test.each(readdirSync(API_FOLDER).filter((file) => file !== 'README.md'))(
  'nothing that %s promises is gone',
  (file) => {
    const [before, now] = [read(`docs/reference/api/${file}`), pages.get(file) ?? ''].map(promisesOf);
    expect(before.length).toBeGreaterThan(1);
    const gone = before.filter((promise) => !now.includes(promise));
    expect(gone, `These were removed or changed, which may break users' code. ${REMEDY}`).toEqual([]);
  },
);

test('the reference is up to date', () => {
  expect(readdirSync(API_FOLDER).sort(), REMEDY).toEqual([...pages.keys()].sort());
  for (const [file, text] of pages)
    expect(text, `docs/reference/api/${file} is stale. ${REMEDY}`).toBe(read(`docs/reference/api/${file}`));
});

test.each(entryPoints)('$specifier exports at run time what its types say', async ({ specifier, exports }) => {
  const values = exports.filter(({ item, isTypeOnly }) => item.kind !== 'type' && !isTypeOnly);
  expect(Object.keys(await import(specifier)).sort()).toEqual(values.map(({ name }) => name).sort());
});

test('every exported name has a doc comment', () => {
  const bare = entryPoints.flatMap(({ specifier, exports }) =>
    exports.filter(({ item }) => !item.comment).map(({ name }) => `${name} of ${specifier}`),
  );
  expect(bare).toEqual([]);
});
