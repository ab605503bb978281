import { concat, scope, type Tensor, where } from '@tensorloom/core';
import { compileQuietly } from '@tensorloom/core/toolkit';
import { batchOf, block, iterate, orOne, PANEL, positionsIn, rowsOf, splitOf, takeRows } from './matrices.js';
import { minusProduct, solveLower, solveUpper, substitute } from './triangular.js';

/** Gaussian elimination with partial pivoting. The rows of the matrix, taken in `order`, are L · U. */
export interface Lu {
  /** U, with L below its diagonal. L's own diagonal is all ones. */
  readonly lu: Tensor;
  /** A column of row numbers. */
  readonly order: Tensor;
}

export const factorLu = /* @__PURE__ */ compileQuietly((a: Tensor) => factor(a, rowsOf(a)));

/** Also solves a · x = b. As further columns of the matrix, b gets its forward substitution without a dispatch of its own. */
export const factorAndSolve = /* @__PURE__ */ compileQuietly((a: Tensor, b: Tensor) => {
  const n = rowsOf(a);
  const { lu: both, order } = factor(concat([a, b], -1), n);
  const lu = block(both, null, [0, n]);
  return { lu, order, x: solveUpper(lu, block(both, null, [n])) };
});

export const solveByLu = /* @__PURE__ */ compileQuietly(({ lu, order }: Lu, b: Tensor) =>
  solveUpper(lu, substitute(lu.tril(-1), takeRows(b, order))),
);

export const solveTransposedByLu = /* @__PURE__ */ compileQuietly(({ lu, order }: Lu, b: Tensor) => {
  const turned = lu.transpose();
  const backwards = substitute(turned.flip([-2, -1]).tril(-1), solveLower(turned, b).flip(-2));
  return takeRows(backwards.flip(-2), order.argSort(-2));
});

/** Eliminates the first `count` columns. */
function factor(a: Tensor, count: number): Lu {
  return scope(() => {
    if (count <= PANEL) return factorPanel(a, count);
    const half = splitOf(count);
    const left = factor(block(a, null, [0, half]), half);
    const right = takeRows(block(a, null, [half]), left.order);
    const top = substitute(block(left.lu, [0, half]).tril(-1), block(right, [0, half]));
    const below = block(left.lu, [half]);
    const rest = factor(minusProduct(block(right, [half]), below, top), count - half);
    const upperRows = concat([block(left.lu, [0, half]), top], -1);
    const lowerRows = concat([takeRows(below, rest.order), rest.lu], -1);
    return {
      lu: concat([upperRows, lowerRows], -2),
      order: concat([block(left.order, [0, half]), takeRows(block(left.order, [half]), rest.order)], -2),
    };
  });
}

/** Three dispatches a column: one finds the pivot, one fetches its row, and one swaps and eliminates. */
function factorPanel(a: Tensor, count: number): Lu {
  const { row } = positionsIn(a);
  // The rows' numbers go in front as one more column, so the swaps keep track of themselves.
  const numbered = concat([row.cast(a.dtype).broadcastTo([...batchOf(a), rowsOf(a), 1]), a], -1);
  const place = positionsIn(numbered).column;
  const done = iterate(Math.min(count, rowsOf(a) - 1), numbered, (m, k) => {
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
}
