// An `@example` in a doc comment is a fragment for an editor to show, so it is type-checked, but cannot run.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../../scripts/programs.js';
import { type Program, read } from './pages.js';
import { typeErrorsOf } from './programs.js';

/** The names that a fragment may use without making them, besides those that the packages export. */
const GIVEN = {
  'x, q, k, v, weight, logits': "import('@tensorloom/core').Tensor",
  cache: "import('@tensorloom/nn').KVCache",
  caches: "import('@tensorloom/nn').KVCache[]",
  layers: "import('@tensorloom/nn').TransformerEncoderLayer[]",
  model: "import('@tensorloom/models').LanguageModel & Parameters<typeof import('@tensorloom/models').embed>[0]",
  tokenizer: "import('@tensorloom/models').Tokenizer",
};

const packages = readdirSync(join(root, 'packages'));

/** Imports every name once. */
async function importAll(): Promise<string[]> {
  const homes = new Map<string, string>();
  for (const home of packages)
    for (const name of Object.keys(await import(`@tensorloom/${home}`))) homes.set(name, home);
  return [...homes].map(([name, home]) => `import { ${name} } from '@tensorloom/${home}';`);
}

function examplesIn(file: string, context: string): Program[] {
  const text = read(file);
  return [...text.matchAll(/@example\n(.*?)\n *\*(\/| @)/gs)].map(({ 1: comment, index }) => {
    const line = text.slice(0, index).split('\n').length;
    // In a block, so that it may hide a given name.
    const source = `${context} {${'\n'.repeat(line)}${comment.replace(/^ *\*/gm, '')}\n}`;
    return { page: file, line, language: 'js', source, downloads: false, outputs: [] };
  });
}

test('every example in a doc comment type-checks', async () => {
  const given = Object.entries(GIVEN).flatMap(([names, type]) =>
    names.split(', ').map((name) => `const ${name} = /** @type {${type}} */ (Object());`),
  );
  const context = [...(await importAll()), ...given].join(' ');
  const files = packages.flatMap((name) =>
    readdirSync(join(root, 'packages', name, 'src'), { recursive: true })
      .filter((file) => file.endsWith('.ts'))
      .map((file) => `packages/${name}/src/${file}`),
  );
  const examples = files.flatMap((file) => examplesIn(file, context));
  expect(examples).toHaveLength(files.flatMap((file) => read(file).match(/@example/g) ?? []).length);
  expect(await typeErrorsOf(examples)).toBe('');
});
