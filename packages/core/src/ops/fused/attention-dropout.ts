import { denseLayout, type Layout } from '../../data/layout.js';
import type { Shape } from '../../data/shape.js';
import { DROPOUT_BITS } from '../../kernel/attention.js';
import { parameter, position, type Term } from '../../kernel/formula/term.js';
import type { Scalar } from '../../tensor/step.js';
import { freshKey, scrambleTerm } from '../random.js';

// Whether a weight is dropped is a hash of its row and its key. So no mask is stored, and the same weights drop on every
// backend and at every block size.

export type Dropout = {
  readonly rowSeed: Scalar;
  readonly keySeed: Scalar;
  readonly leastKept: number;
  readonly gain: number;
};

export function drawDropout(chance: number, rows: number): Dropout {
  const leastKept = Math.round(chance * 2 ** DROPOUT_BITS);
  return { rowSeed: freshKey(rows), keySeed: freshKey(), leastKept, gain: chance < 1 ? 1 / (1 - chance) : 0 };
}

/** Numbers the rows of `[...heads, queries, keys]`. */
export function rowNumbers(heads: Shape, queries: number): Layout {
  return denseLayout([...heads, queries, 1]);
}

export function afterDropout(
  weight: Term,
  rows: Layout,
  key: Term,
  { rowSeed, keySeed, leastKept, gain }: Dropout,
): Term {
  const hash = (index: Term, seed: Scalar) =>
    scrambleTerm(index.cast('uint32').apply('xor', parameter(seed, 'uint32')));
  const draw = scrambleTerm(hash(position(rows), rowSeed).add(hash(key, keySeed))).apply(
    'shiftRight',
    32 - DROPOUT_BITS,
  );
  return weight.mul(parameter(gain, weight.type)).when(draw.greaterEqual(parameter(leastKept, 'uint32')), 0);
}
