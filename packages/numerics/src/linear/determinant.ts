import { diagonal, ones, stopGradient, type Tensor, where } from '@tensorloom/core';
import { checkSquare, inFullPrecision } from '../operation.js';
import { withGradient } from './gradient.js';
import { factorLu, type Lu } from './lu.js';
import { batchOf, epsilonOf, identitiesFor, like, positionsIn, rowsOf } from './matrices.js';
import { luSolver } from './solve.js';
import { solution, transposed } from './system.js';

/** What `slogdet` gives. The determinant is `sign · exp(logAbsDet)`. */
export interface LogDeterminant {
  /** 1 or -1, and 0 for a singular matrix. */
  readonly sign: Tensor;
  /** -Infinity for a singular matrix. */
  readonly logAbsDet: Tensor;
}

/** The determinant. That of a singular matrix is 0, and has a gradient too. */
export function det(a: Tensor): Tensor {
  return inFullPrecision([checkSquare('det', a)], (a) =>
    a.size === 0 ? ones(batchOf(a), like(a)) : determinant(a, factorLu(stopGradient(a))),
  );
}

/** The determinant's sign, and the logarithm of its magnitude, which stays in range where `det` overflows. */
export function slogdet(a: Tensor): LogDeterminant {
  return inFullPrecision([checkSquare('slogdet', a)], (a) => {
    if (a.size === 0) return { sign: ones(batchOf(a), like(a)), logAbsDet: a.sum([-2, -1]) };
    const factors = factorLu(stopGradient(a));
    const pivots = diagonal(factors.lu);
    const rule = (cotangent: Tensor, _: Tensor, a: Tensor) => [timesInverseTransposed(cotangent, a, factors)];
    return {
      sign: pivots.sign().prod(-1).mul(parityOf(factors)),
      logAbsDet: withGradient([a], pivots.abs().log().sum(-1), rule, [factors.lu, factors.order]),
    };
  });
}

function determinant(a: Tensor, factors: Lu): Tensor {
  const rule = (cotangent: Tensor, _: Tensor, a: Tensor) => {
    const regular = withoutZeroPivots(factors);
    return [timesInverseTransposed(cotangent.mul(determinant(a, regular)), a, regular)];
  };
  const value = diagonal(factors.lu).prod(-1).mul(parityOf(factors));
  return withGradient([a], value, rule, [factors.lu, factors.order]);
}

function timesInverseTransposed(scalars: Tensor, a: Tensor, factors: Lu): Tensor {
  const inverse = solution(a.transpose(), identitiesFor(a, rowsOf(a)), transposed(luSolver(factors)));
  return inverse.mul(scalars.reshape([...scalars.shape, 1, 1]));
}

/** -1 if an odd number of pairs of rows are out of order, and otherwise 1. */
function parityOf({ lu, order }: Lu): Tensor {
  const inversions = order.greater(order.transpose()).triu(1).sum([-2, -1]);
  return inversions.bitwiseAnd(1).cast(lu.dtype).mul(-2).add(1);
}

/**
 * The gradient is the determinant times the inverse, which has a limit at a singular matrix. A pivot far below all others in place
 * of each zero reaches it, as that pivot cancels.
 */
function withoutZeroPivots({ lu, order }: Lu): Lu {
  const magnitudes = diagonal(lu).abs().unsqueeze(-1);
  const tiny = where(magnitudes.equal(0), 1, magnitudes).min(-2, { keepDims: true }).mul(epsilonOf(lu));
  const { row, column } = positionsIn(lu);
  return { lu: where(row.equal(column).logicalAnd(lu.equal(0)), tiny, lu), order };
}
