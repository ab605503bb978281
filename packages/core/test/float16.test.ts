import { floatToHalf, halfToFloat } from '@tensorloom/core/backend';
import { expect, test } from 'vitest';

const INFINITY = 0x7c00;

test('known bits have their values', () => {
  expect([0x3c00, 0xc000, 0x0001, 0x7bff, INFINITY, 0x7e00].map(halfToFloat)).toEqual([
    1,
    -2,
    2 ** -24,
    65504,
    Infinity,
    Number.NaN,
  ]);
});

test('every value rounds to the nearest float16, and ties to the even one', () => {
  const wrong = [];
  for (let bits = 0; bits < INFINITY; bits++) {
    const value = halfToFloat(bits);
    const middle = (value + Math.min(65536, halfToFloat(bits + 1))) / 2;
    const found = [value, -value, middle * (1 - 1e-12), middle, middle * (1 + 1e-12)].map(floatToHalf);
    if (String(found) !== String([bits, bits | 0x8000, bits, bits + (bits & 1), bits + 1])) wrong.push(bits);
  }
  expect(wrong).toEqual([]);
});
