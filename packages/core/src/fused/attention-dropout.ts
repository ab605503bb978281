import { denseLayout, type Layout } from '../data/layout.js';
import type { Shape } from '../data/shape.js';
import { parameter, position, type Term } from '../formula/term.js';
import { freshKey, scrambleTerm } from '../ops/random.js';
import type { Scalar } from '../tensor/step.js';

// Whether a weight is dropped is a hash of its row and its key. So no mask is stored, and the same weights drop on every
// backend and at every block size.

const DRAW_BITS = 24;

/** In the order of a kernel's scalars. */
export type Dropout = readonly [rowSeed: Scalar, keySeed: Scalar, leastKept: number, gain: number];

export function drawDropout(chance: number): Dropout {
  return [freshKey(), freshKey(), Math.round(chance * 2 ** DRAW_BITS), chance < 1 ? 1 / (1 - chance) : 0];
}

/** Numbers the rows of `[...heads, queries, keys]`. */
export function rowNumbers(heads: Shape, queries: number): Layout {
  return denseLayout([...heads, queries, 1]);
}

export function afterDropout(
  weight: Term,
  rows: Layout,
  key: Term,
  [rowSeed, keySeed, leastKept, gain]: Dropout,
): Term {
  const hash = (index: Term, seed: Scalar) =>
    scrambleTerm(index.cast('uint32').apply('xor', parameter(seed, 'uint32')));
  const draw = scrambleTerm(hash(position(rows), rowSeed).add(hash(key, keySeed))).apply('shiftRight', 32 - DRAW_BITS);
  return weight.mul(parameter(gain, weight.type)).when(draw.greaterEqual(parameter(leastKept, 'uint32')), 0);
}
