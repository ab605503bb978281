import type { ScalarType } from '../../data/dtype.js';
import { load, type Term } from '../../kernel/formula/term.js';
import type { Tensor } from '../../tensor/tensor.js';
import { evaluate, evaluateReduction } from '../evaluate.js';
import { transpose } from '../view.js';
import { infinitiesIn, sumOfInfinities } from './attention-products.js';

// Under causality each query sees all that the one before it sees. A column's first NaN or infinity then tells which rows it
// spreads to, and no matrix product has to count them.

const OP = 'attention';

/** A row sees the others whose rank is at most its reach. Both are int32s. */
export interface Order {
  /** `[..., rows, 1]`. */
  readonly reach: Tensor;
  /** `[..., 1, others]`. */
  readonly rank: Tensor;
}

/** A rank that no row reaches. */
export const OUT_OF_REACH = 2 ** 31 - 1;

/** The same pairs, from the side of the others. */
export function reversedOrder({ reach, rank }: Order): Order {
  const turned = (x: Tensor) => evaluate(OP, load(transpose(x).value).neg(), 'int32');
  return { reach: turned(rank), rank: turned(reach) };
}

/**
 * What the others within a reach add up to without their finite elements: zero, an infinity or NaN. It looks through them once, for
 * any number of reaches.
 */
export function nonFiniteSumsByReach(others: Tensor, rank: Tensor, type: ScalarType): (reach: Tensor) => Term {
  const ranks = load(transpose(rank).value);
  const axes = [Math.max(others.ndim, rank.ndim) - 2];
  const [firstUp, firstDown] = infinitiesIn(load(others.value)).map((is) =>
    load(evaluateReduction(OP, 'min', ranks.when(is, OUT_OF_REACH), { axes, dtype: 'int32' }).value),
  );
  return ({ value }) => sumOfInfinities(firstUp.lessEqual(load(value)), firstDown.lessEqual(load(value)), type);
}
