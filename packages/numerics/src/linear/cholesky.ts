import { check, concat, diagonal, scope, stopGradient, type Tensor, where } from '@tensorloom/core';
import { checkSquare, inFullPrecision } from '../operation.js';
import { withGradient } from './gradient.js';
import { batchOf, block, columnsOf, positionsIn, rowsOf } from './matrices.js';
import { filledTo, iterate, PANEL, planned, splitOf } from './panels.js';
import { triangularSolution } from './solve.js';
import { minusProduct } from './triangular.js';

/**
 * The lower triangular L for which L · Lᵀ = a. Only the lower triangle of a is read. A matrix that is not positive definite is a
 * failed check.
 */
export function cholesky(a: Tensor): Tensor {
  return inFullPrecision([checkSquare('cholesky', a)], (a) => {
    if (a.size === 0) return a;
    const lower = factor(stopGradient(a), rowsOf(a));
    check(diagonal(lower).greater(0), 'cholesky: the matrix is not positive definite');
    return withGradient([a], lower, gradient);
  });
}

/** The first columns of L, from as many columns of the matrix. */
function factor(a: Tensor, height: number): Tensor {
  const count = columnsOf(a);
  return scope(() => {
    if (count <= PANEL) return block(factorPanel(filledTo(height, a)), [0, rowsOf(a)]);
    const half = splitOf(count);
    const left = factor(block(a, null, [0, half]), height);
    const rest = minusProduct(block(a, [half], [half]), block(left, [half]), block(left, [half, count]).transpose());
    return concat([left, factor(rest, height).pad([...batchOf(a).map(() => [0, 0] as const), [half, 0]])], -1);
  });
}

/** The square roots wait until the end, so that a column takes one dispatch at most. */
const factorPanel = /* @__PURE__ */ planned((a: Tensor) => {
  const count = columnsOf(a);
  const { column } = positionsIn(a);
  const unscaled = iterate(count - 1, a, (m, k) => {
    const multiplier = block(m, null, k).div(block(m, k, k));
    return where(column.greater(k), m.sub(multiplier.mul(block(m, [0, count], k).transpose())), m);
  });
  return unscaled.div(diagonal(unscaled).unsqueeze(-2).broadcastTo(a.shape).sqrt()).tril();
});

/** L⁻ᵀ · S · L⁻¹, where S is half of the lower triangle of Lᵀ · cotangent, mirrored. Like PyTorch's, it is symmetric. */
function gradient(cotangent: Tensor, lower: Tensor): Tensor[] {
  const upper = lower.transpose();
  const product = upper.matmul(cotangent);
  const mirrored = product.tril().add(product.tril(-1).transpose()).mul(0.5);
  return [triangularSolution(upper, triangularSolution(upper, mirrored, 'upper').transpose(), 'upper')];
}
