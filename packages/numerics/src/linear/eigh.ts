import { diagonal, stopGradient, type Tensor, where } from '@tensorloom/core';
import { checkSquare, inFullPrecision } from '../operation.js';
import { overGap, withGradient } from './gradient.js';
import { diagonalize } from './jacobi.js';
import { positionsIn, takeRows } from './matrices.js';

/** What `eigh` gives. The matrix is `vectors · diag(values) · vectorsᵀ`. */
export interface Eigen {
  /** In rising order. */
  readonly values: Tensor;
  /** Orthonormal columns, of either sign. */
  readonly vectors: Tensor;
}

/** The eigenvalues and eigenvectors of a symmetric matrix, of which only the lower triangle is read. NaN or infinity is a failed check. */
export function eigh(a: Tensor): Eigen {
  return inFullPrecision([checkSquare('eigh', a)], (a): Eigen => {
    if (a.size === 0) return { values: diagonal(a), vectors: a };
    return withGradient([a], decompose(stopGradient(a)), gradient);
  });
}

function decompose(a: Tensor): Eigen {
  const { rows, rotation, scale } = diagonalize('eigh', a.tril().add(a.tril(-1).transpose()), 'eigenvalues');
  const values = rows.mul(rotation).sum(-1, { keepDims: true }).mul(scale);
  const order = values.argSort(-2);
  return { values: takeRows(values, order).squeeze(-1), vectors: takeRows(rotation, order).transpose() };
}

function gradient(cotangent: Eigen, { values, vectors }: Eigen): Tensor[] {
  const { row, column } = positionsIn(vectors);
  const turn = vectors.transpose().matmul(cotangent.vectors);
  const gaps = values.unsqueeze(-2).sub(values.unsqueeze(-1));
  const offDiagonal = overGap(turn.sub(turn.transpose()), gaps.mul(2));
  const inner = where(row.equal(column), cotangent.values.unsqueeze(-1), offDiagonal);
  return [vectors.matmul(inner).matmul(vectors.transpose())];
}
