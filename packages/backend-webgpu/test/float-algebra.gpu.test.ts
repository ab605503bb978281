import * as tl from '@tensorloom/core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { start, stopAll, valuesOf } from './devices.js';

// Shader compilers apply identities of the real numbers that do not hold for floats.

beforeAll(() => start());
afterAll(stopAll);

const NAN = Number.NaN;

test.each([
  ['(y + x) - x', (x, y) => y.add(x).sub(x), [0, NAN]],
  ['x - x', (x) => x.sub(x), [0, NAN]],
  ['x / x', (x) => x.div(x), [1, NAN]],
  ['-x + x', (x) => x.neg().add(x), [0, NAN]],
  ['x·y - y·x', (x, y) => x.mul(y).sub(y.mul(x)), [0, NAN]],
  ['x · false', (x, y) => x.mul(y.less(0)), [0, NAN]],
  ['the mean of nothing', (x) => x.broadcastTo([0, 2]).mean(0), [NAN, NAN]],
])('%s is computed as written, eagerly and compiled', async (_, fn, expected) => {
  const inputs = [tl.tensor([1e10, Infinity]), tl.tensor([1, 0.5])];
  expect(await valuesOf(fn(...inputs))).toEqual(expected);
  expect(await valuesOf(tl.compile(fn)(...inputs))).toEqual(expected);
});
