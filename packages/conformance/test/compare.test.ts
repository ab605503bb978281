import { expect, it } from 'vitest';
import { compare } from '../dist/harness/compare.js';

function passes(dtype, accuracy, expected, actual, magnitude = 0) {
  const of = (value) => ({ dtype, shape: [], values: [value] });
  try {
    compare('it', of(actual), of(expected), accuracy, [magnitude]);
    return true;
  } catch (error) {
    expect(error.name).toBe('Mismatch');
    return false;
  }
}

it.each([
  ['float32', 'exact', 0, -0],
  ['float32', 'exact', Number.NaN, Number.NaN],
  ['float32', 'exact', 1e-39, 0],
  ['float16', 'exact', 2 ** -15, 0],
  ['float32', 'transcendental', 1e-30, 1.000009e-30],
  ['float16', 'arithmetic', 2048, 2050],
  ['float32', 'sum', 0, 9e-4, 100],
])('%s %s takes %d for %d', (...args) => expect(passes(...args)).toBe(true));

it.each([
  ['float32', 'exact', 1, 1 + 2 ** -23],
  ['float32', 'exact', 2 ** -126, 0],
  ['float16', 'exact', 2048, 2050],
  ['float16', 'arithmetic', 2048, 2052],
  ['float32', 'transcendental', 1e-30, 1.000011e-30],
  ['float64', 'transcendental', 1, 1 + 1e-9],
  ['int32', 'composite', 2 ** 30, 2 ** 30 + 1, 1e9],
  ['float32', 'composite', 1, Number.NaN],
  ['float32', 'composite', Number.NaN, 1],
  ['float32', 'composite', Infinity, 3.4e38],
  ['float32', 'composite', Infinity, -Infinity],
  ['float32', 'composite', 3.4e38, Infinity],
  ['float32', 'sum', 1, 2, Infinity],
  ['float32', 'sum', 1, 2, Number.NaN],
])('%s %s does not take %d for %d', (...args) => expect(passes(...args)).toBe(false));

it('names the element that is furthest outside its tolerance', () => {
  const of = (values) => ({ dtype: 'float32', shape: [2, 3], values });
  const run = () => compare('it', of([1, 1001, 1, 1, 1.5, 1]), of([1, 1000, 1, 1, 1, 1]), 'sum', [0]);
  expect(run).toThrow(expect.objectContaining({ worst: expect.objectContaining({ index: [1, 1], actual: 1.5 }) }));
  expect(run).toThrow('2 of 6 elements');
});
