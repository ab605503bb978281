import { describe, expect, test } from 'vitest';
import { blocksOf, canRun, isInItsFile, needsWebGpu, PAGES } from './pages.js';
import { failureOf, typeErrorsOf } from './programs.js';

const HELP = 'See "Code in the manual" in CONTRIBUTING.md';

const pages = PAGES.map((page) => blocksOf(page));
const programs = pages.flatMap((page) => page.programs);

test('every block says what it is', () => {
  const problems = pages.flatMap((page) => page.problems);
  expect(problems, HELP).toEqual([]);
});

test('every excerpt is in its file', () => {
  const stale = pages.flatMap((page) => page.excerpts).filter((excerpt) => !isInItsFile(excerpt));
  expect(stale.map(({ page, line, file }) => `${page}:${line}: ${file} does not have these lines`)).toEqual([]);
});

test('every program type-checks', async () => {
  expect(programs.length).toBeGreaterThan(20);
  expect(await typeErrorsOf(programs), HELP).toBe('');
});

for (const program of programs.filter((program) => canRun(program) && !needsWebGpu(program))) {
  test(`${program.page}:${program.line} runs`, async () => expect(await failureOf(program), HELP).toBe(''));
}

describe('the check names the line of', () => {
  const parse = (...lines: string[]) => blocksOf('page.md', lines.join('\n'));
  const start = [
    '<!-- setup',
    "import { ones } from '@tensorloom/core';",
    '-->',
    '```js',
    'const x = ones([2]);',
    '```',
  ];
  const goingOn = (code: string) => parse(...start, 'Then:', '```js continued', code, '```').programs;

  test('a wrong type', async () => {
    expect(await typeErrorsOf(goingOn("x.cast('float8');"))).toMatch(/^page.md:9: .*float8/);
  });

  test.each([
    ['x.reshape([3]);', /ShapeError.*page.md:9:3/s],
    ['console.log(await x.array()); // prints [1, 2]', /^page.md:9: the block prints something else/],
    ["await fetch('data:,');", /^page.md:4: .*Mark the block "download"/s],
  ])('%s', async (code, message) => {
    expect(await failureOf(goingOn(code)[0])).toMatch(message);
  });

  test('a throw in TypeScript', async () => {
    const { programs } = parse('# Title', '', '```ts', 'type A = 1;', '', 'throw new Error();', '```');
    expect(await failureOf(programs[0])).toMatch(/page.md:6:/);
  });

  test.each([
    '```',
    '```javascript',
    '```js skip',
    '```js download',
    '```js browser',
    '```js continued',
    '    x',
    '<pre>',
    '> ~~~tsx',
  ])('a block that would escape as %s', (opening) =>
    expect(parse('', opening, 'f();').problems).toEqual([expect.stringMatching(/^page.md:2: /)]),
  );

  test('an excerpt that is not in its file', () => {
    const excerptOf = (text: string) => parse('```ts from=test/manual/pages.ts', text, '```').excerpts[0];
    expect(['file: string;', 'file: number;', ''].map(excerptOf).map(isInItsFile)).toEqual([true, false, false]);
  });
});
