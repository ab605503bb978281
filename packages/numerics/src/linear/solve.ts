import { check, diagonal, stopGradient, type Tensor } from '@tensorloom/core';
import { checkRules, RULES } from '@tensorloom/core/toolkit';
import { checkSquare, checkTensor, inFullPrecision } from '../operation.js';
import { factorAndSolve, type Lu, solveByLu, solveTransposedByLu } from './lu.js';
import { identitiesFor, rowsOf } from './matrices.js';
import { type Solver, solution, solveSystem } from './system.js';
import { solveLower, solveUpper } from './triangular.js';

/** Options of `solveTriangular`. */
export interface SolveTriangularOptions {
  /** Which triangle of the matrix is read. By default it is the lower one. */
  readonly upper?: boolean;
}

/**
 * The x for which a · x = b, by LU with partial pivoting. b holds vectors if it has one axis, or a's shape without the last, and
 * otherwise matrices. A singular matrix is a failed check.
 */
export function solve(a: Tensor, b: Tensor): Tensor {
  return solveSystem('solve', checkSquare('solve', a), checkTensor('solve', b), (a, b) => solveSquare('solve', a, b));
}

/** The inverse of a matrix. A singular one is a failed check. To solve a system, `solve` is faster and more accurate. */
export function inv(a: Tensor): Tensor {
  return inFullPrecision([checkSquare('inv', a)], (a) =>
    a.size === 0 ? a : solveSquare('inv', a, identitiesFor(a, rowsOf(a))),
  );
}

/** As `solve`, by substitution with one triangle of a. The other is ignored. A zero on the diagonal is a failed check. */
export function solveTriangular(a: Tensor, b: Tensor, options: SolveTriangularOptions = {}): Tensor {
  const op = 'solveTriangular';
  checkRules(op, options, { upper: RULES.flag });
  return solveSystem(op, checkSquare(op, a), checkTensor(op, b), (a, b) => {
    checkPivots(op, a);
    return triangularSolution(a, b, options.upper ? 'upper' : 'lower');
  });
}

/** Differentiable, and unchecked. */
export function triangularSolution(a: Tensor, b: Tensor, triangle: 'upper' | 'lower'): Tensor {
  const t = stopGradient(a);
  const [own, other] = triangle === 'upper' ? [solveUpper, solveLower] : [solveLower, solveUpper];
  const solver: Solver = { factors: [t], solve: (b) => own(t, b), solveTransposed: (b) => other(t.transpose(), b) };
  return solution(triangle === 'upper' ? a.triu() : a.tril(), b, solver);
}

export function luSolver({ lu, order }: Lu): Solver {
  return {
    factors: [lu, order],
    solve: (b) => solveByLu({ lu, order }, b),
    solveTransposed: (b) => solveTransposedByLu({ lu, order }, b),
  };
}

function solveSquare(op: string, a: Tensor, b: Tensor): Tensor {
  const { x, ...factors } = factorAndSolve(stopGradient(a), stopGradient(b));
  checkPivots(op, factors.lu);
  return solution(a, b, luSolver(factors), x);
}

function checkPivots(op: string, triangle: Tensor): void {
  check(diagonal(triangle).notEqual(0), `${op}: the matrix is singular`);
}
