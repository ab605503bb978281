import { concat, scope, type Tensor, where } from '@tensorloom/core';
import { batchOf, block, columnsOf, orOne, positionsIn, rowsOf, takeRows } from './matrices.js';
import { filledTo, iterate, PANEL, planned, splitOf } from './panels.js';
import { minusProduct, solveLower, solveUpper, substitute } from './triangular.js';

/** Gaussian elimination with partial pivoting. The rows of the matrix, taken in `order`, are L · U. */
export interface Lu {
  /** U, with L below its diagonal. L's own diagonal is all ones. */
  readonly lu: Tensor;
  /** A column of row numbers. */
  readonly order: Tensor;
}

/** Factors a and solves a · x = b. */
export function factorAndSolve(a: Tensor, b: Tensor): Lu & { x: Tensor } {
  const n = rowsOf(a);
  if (n > PANEL) {
    const factors = factorLu(a);
    return { ...factors, x: solveByLu(factors, b) };
  }
  // As further columns of the panel, b gets its forward substitution without a dispatch of its own.
  const { lu: both, order } = factorPanel(concat([a, b], -1));
  const lu = block(both, null, [0, n]);
  return { lu, order, x: solveUpper(lu, block(both, null, [n])) };
}

export function solveByLu({ lu, order }: Lu, b: Tensor): Tensor {
  return solveUpper(lu, substitute(lu.tril(-1), takeRows(b, order)));
}

export function solveTransposedByLu({ lu, order }: Lu, b: Tensor): Tensor {
  const turned = lu.transpose();
  const backwards = substitute(turned.flip([-2, -1]).tril(-1), solveLower(turned, b).flip(-2));
  return takeRows(backwards.flip(-2), order.argSort(-2));
}

/** For a matrix that is not wide. */
export function factorLu(a: Tensor, height = rowsOf(a)): Lu {
  return scope(() => {
    if (columnsOf(a) <= PANEL) {
      const { lu, order } = factorPanel(filledTo(height, a));
      return { lu: block(lu, [0, rowsOf(a)]), order: block(order, [0, rowsOf(a)]) };
    }
    const half = splitOf(columnsOf(a));
    const left = factorLu(block(a, null, [0, half]), height);
    const right = takeRows(block(a, null, [half]), left.order);
    const top = substitute(block(left.lu, [0, half]).tril(-1), block(right, [0, half]));
    const below = block(left.lu, [half]);
    const rest = factorLu(minusProduct(block(right, [half]), below, top), height);
    const upperRows = concat([block(left.lu, [0, half]), top], -1);
    const lowerRows = concat([takeRows(below, rest.order), rest.lu], -1);
    return {
      lu: concat([upperRows, lowerRows], -2),
      order: concat([block(left.order, [0, half]), takeRows(block(left.order, [half]), rest.order)], -2),
    };
  });
}

/** Three dispatches a column: one finds the pivot, one fetches its row, and one swaps and eliminates. */
const factorPanel = /* @__PURE__ */ planned((a: Tensor): Lu => {
  const { row } = positionsIn(a);
  // The rows' numbers go in front as one more column, so the swaps keep track of themselves.
  const numbered = concat([row.cast(a.dtype).broadcastTo([...batchOf(a), rowsOf(a), 1]), a], -1);
  const place = positionsIn(numbered).column;
  const done = iterate(Math.min(columnsOf(a), rowsOf(a) - 1), numbered, (m, k) => {
    const candidates = block(m, [k]);
    const best = block(candidates, null, k + 1)
      .abs()
      .argMax(-2, { keepDims: true });
    const pivotRow = takeRows(candidates, best);
    // With the matrix's shape, a formula fuses into the update. A smaller one would be stored, by a dispatch of its own.
    const spread = (x: Tensor) => x.broadcastTo(m.shape);
    const isBest = spread(row).sub(k).equal(best);
    const swapped = (columns: number | null) => where(isBest, block(m, k, columns), block(m, null, columns));
    const multiplier = swapped(k + 1).div(orOne(spread(block(pivotRow, null, k + 1))));
    const kept = swapped(null);
    const updated = where(spread(place).equal(k + 1), multiplier, kept.sub(multiplier.mul(pivotRow)));
    const isTrailing = spread(row).greater(k).logicalAnd(spread(place).greater(k));
    return where(spread(row).equal(k), pivotRow, where(isTrailing, updated, kept));
  });
  return { lu: block(done, null, [1]), order: block(done, null, 0).cast('int32') };
});
