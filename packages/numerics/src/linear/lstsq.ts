import { diagonal, scope, stopGradient, type Tensor, where } from '@tensorloom/core';
import { checkRules, type Rule } from '@tensorloom/core/toolkit';
import { checkMatrix, checkTensor } from '../operation.js';
import { withGradient } from './gradient.js';
import { factorPivoted, factorQr } from './householder.js';
import { columnsOf, epsilonOf, positionsIn, rowsOf, scaleOf, takeColumns, takeRows } from './matrices.js';
import { type Solver, solveSystem, transposed } from './system.js';
import { minusProduct, solveLower, solveUpper } from './triangular.js';

/** Options of `lstsq`. */
export interface LstsqOptions {
  /**
   * A column counts as dependent on the others if no more than this share of it lies outside their span. By default it is just
   * above the rounding errors: 4 · epsilon · √min(m, n). For a wide matrix, rows are judged.
   */
  readonly rcond?: number;
}

const SHARE: Rule = ['a number from 0 to 1', (value) => typeof value === 'number' && value >= 0 && value <= 1];

/**
 * The x that makes a · x − b smallest, by QR with column pivoting. If several do, as for a wide or rank-deficient matrix, it is the
 * shortest of them. b holds vectors or matrices, as in `solve`.
 */
export function lstsq(a: Tensor, b: Tensor, options: LstsqOptions = {}): Tensor {
  checkRules('lstsq', options, { rcond: SHARE });
  return solveSystem('lstsq', checkMatrix('lstsq', a), checkTensor('lstsq', b), (a, b) => {
    const [m, n] = [rowsOf(a), columnsOf(a)];
    const { rcond = 4 * epsilonOf(a) * Math.sqrt(Math.min(m, n)) } = options;
    const plain = stopGradient(a);
    return fit(a, b, m < n ? transposed(pseudoInverse(plain.transpose(), rcond)) : pseudoInverse(plain, rcond));
  });
}

/** The pseudo-inverse of a times b, as a differentiable function of both where the rank does not change. */
function fit(a: Tensor, b: Tensor, solver: Solver): Tensor {
  const rule = (cotangent: Tensor, x: Tensor, a: Tensor, b: Tensor) => {
    const turned = a.transpose();
    const byB = fit(turned, cotangent, transposed(solver));
    const fromResidual = minusProduct(b, a, x).matmul(fit(a, byB, solver).transpose());
    const fromNullSpace = fit(turned, x, transposed(solver)).matmul(minusProduct(cotangent, turned, byB).transpose());
    return [minusProduct(fromResidual.add(fromNullSpace), byB, x.transpose()), byB];
  };
  return withGradient([a, b], solver.solve(stopGradient(b)), rule, solver.factors);
}

function pseudoInverse(a: Tensor, rcond: number): Solver {
  const { left, lower, right } = scope(() => factorCompletely(a, rcond));
  return {
    factors: [left, lower, right],
    solve: (b) => right.matmul(solveLower(lower, left.transpose().matmul(b))),
    solveTransposed: (b) => left.matmul(solveUpper(lower.transpose(), right.transpose().matmul(b))),
  };
}

/**
 * The complete orthogonal decomposition left · lower · rightᵀ of a matrix that is not wide. The rank stays on the device, so the
 * factors keep their shapes: past the rank, `left` and `right` have columns of zeros, and `lower` is the identity.
 */
function factorCompletely(a: Tensor, rcond: number) {
  // With its columns scaled alike, a matrix's rank does not depend on their units.
  const largest = scaleOf(a, -2);
  const lengths = a.div(largest).square().sum(-2, { keepDims: true }).sqrt().maximum(1);
  const { q, r, order } = factorPivoted(a.div(largest).div(lengths));
  const unscaled = r.mul(takeColumns(largest.mul(lengths), order));
  const isDependent = diagonal(r).abs().lessEqual(rcond).unsqueeze(-2);
  const isKept = isDependent.cumSum(-1).equal(0);
  const rank = isKept.sum(-1, { keepDims: true });

  // With the independent rows and columns reversed, rᵀ is upper triangular down to the rank. So a second QR has only the dependent
  // columns to clear, and leaves a matrix of full rank as it is.
  const { row, column } = positionsIn(r);
  const reversed = where(isKept, rank.sub(column).sub(1), column);
  const turned = takeColumns(takeRows(unscaled.transpose(), reversed.transpose()), reversed);
  const second = factorQr(where(isKept, turned, 0));
  const places = takeColumns(order, reversed).argSort(-1).transpose();
  return {
    left: where(isKept, takeColumns(q, reversed), 0),
    lower: where(isKept, second.r, row.equal(column).cast(a.dtype)).transpose(),
    right: where(isKept, takeRows(second.q, places), 0),
  };
}
