import { expect, test } from 'vitest';
import { chooseCases, linesOf, wordsOf } from './choose-cases.js';

function choose(cases: Record<string, string[]>): string[] {
  const named = Object.entries(cases).map(([name, shaders]) => ({ name, shaders }));
  return chooseCases(named, ({ shaders }) => shaders.flatMap(linesOf)).map(({ name }) => name);
}

test('the cheapest cases that reach every trait are chosen', () => {
  expect(choose({ long: ['a\nb\na\nb\na\nb'], short: ['a\nb'], rare: ['a\nb\na\nb\na\nb\nc'] })).toEqual([
    'short',
    'rare',
  ]);
});

test('a case that needs no further shader comes along, and one that only recombines lines does not', () => {
  const cases = { first: ['a'], second: ['b'], both: ['b', 'a'], none: [], recombined: ['b\na\nb'] };
  expect(choose(cases)).toEqual(['first', 'second', 'both', 'none']);
});

test('shaders differ by their types and the numbers in their names, and not by other numbers', () => {
  expect(linesOf('let v12 = f32(3);')).toEqual(linesOf('let v7 = f32(40);'));
  expect(linesOf('let v = f32(3);')).not.toEqual(linesOf('let v = f16(3);'));
  expect(wordsOf('// tile\nvec2')).not.toEqual(wordsOf('// tile\nvec4'));
  expect(wordsOf('// tile 16\nvec4')).not.toEqual(wordsOf('// tile 64\nvec4'));
});
