import { diagonal, stopGradient, type Tensor, where } from '@tensorloom/core';
import { checkMatrix, inFullPrecision } from '../operation.js';
import { overGap, withGradient } from './gradient.js';
import { factorPivoted, factorQr } from './householder.js';
import { diagonalize } from './jacobi.js';
import { block, columnsOf, positionsIn, rowsOf, scaleOf, takeColumns, takeRows } from './matrices.js';
import { minusProduct } from './triangular.js';

/** What `svd` gives, for an m × n matrix and k = min(m, n). The matrix is `u · diag(s) · vh`. */
export interface Svd {
  /** m × k, with orthonormal columns. */
  readonly u: Tensor;
  /** The k singular values, in falling order. */
  readonly s: Tensor;
  /** k × n, with orthonormal rows. */
  readonly vh: Tensor;
}

/** The thin singular value decomposition. Each pair of vectors may have either sign. NaN or infinity is a failed check. */
export function svd(a: Tensor): Svd {
  return inFullPrecision([checkMatrix('svd', a)], (a) => differentiableSvd('svd', a));
}

export function differentiableSvd(op: string, a: Tensor): Svd {
  const n = columnsOf(a);
  if (rowsOf(a) < n) {
    const { u, s, vh } = differentiableSvd(op, a.transpose());
    return { u: vh.transpose(), s, vh: u.transpose() };
  }
  if (a.size === 0) return { u: a, s: diagonal(a), vh: block(a, [0, n]) };
  return withGradient([a], decompose(op, stopGradient(a)), gradient);
}

function decompose(op: string, a: Tensor): Svd {
  const largest = scaleOf(a, [-2, -1]);
  // This leaves a square matrix whose rows are graded, and on such a one the rotations converge sooner.
  const { q, r, order: columns } = factorPivoted(a.div(largest));
  const { rows, rotation, scale } = diagonalize(op, r, 'singularValues');
  const rowScales = scaleOf(rows, -1);
  const lengths = rows.div(rowScales).square().sum(-1, { keepDims: true }).sqrt().mul(rowScales);
  const order = lengths.argSort(-2, { descending: true });
  // Dividing the rows by their lengths would not do for those that are zero, or only noise. QR completes the basis.
  const basis = factorQr(takeRows(rows, order).transpose());
  const vh = where(diagonal(basis.r).less(0).unsqueeze(-2), basis.q.neg(), basis.q).transpose();
  return {
    u: q.matmul(takeRows(rotation, order).transpose()),
    s: takeRows(lengths, order).mul(scale).mul(largest).squeeze(-1),
    vh: takeColumns(vh, columns.argSort(-1)),
  };
}

function gradient(cotangent: Svd, { u, s, vh }: Svd): Tensor[] {
  const { row, column } = positionsIn(vh);
  const [alongU, alongV] = [u.transpose().matmul(cotangent.u), vh.matmul(cotangent.vh.transpose())];
  const [turnOfU, turnOfV] = [alongU, alongV].map((along) => along.sub(along.transpose()));
  const [ofRow, ofColumn] = [s.unsqueeze(-1), s.unsqueeze(-2)];
  // In this form no singular value is squared, so it holds at any scale.
  const together = overGap(turnOfU.add(turnOfV), ofColumn.sub(ofRow));
  const apart = overGap(turnOfU.sub(turnOfV), ofColumn.add(ofRow));
  const within = u.matmul(where(row.equal(column), cotangent.s.unsqueeze(-1), together.add(apart).mul(0.5)));
  if (rowsOf(u) === columnsOf(u)) return [within.matmul(vh)];
  return [within.add(overGap(minusProduct(cotangent.u, u, alongU), ofColumn)).matmul(vh)];
}
