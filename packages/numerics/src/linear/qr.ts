import { concat, stopGradient, type Tensor } from '@tensorloom/core';
import { checkMatrix, inFullPrecision } from '../operation.js';
import { withGradient } from './gradient.js';
import { factorQr, type Qr } from './householder.js';
import { block, columnsOf, rowsOf } from './matrices.js';
import { triangularSolution } from './solve.js';

/** The reduced QR decomposition, with PyTorch's signs. Its gradient needs the first min(m, n) columns to be independent. */
export function qr(a: Tensor): Qr {
  return inFullPrecision([checkMatrix('qr', a)], (a): Qr => {
    const k = Math.min(rowsOf(a), columnsOf(a));
    if (a.size === 0) return { q: block(a, null, [0, k]), r: block(a, [0, k]) };
    return withGradient([a], factorQr(stopGradient(a)), gradient);
  });
}

function gradient(cotangent: Qr, { q, r }: Qr, a: Tensor): Tensor[] {
  const k = rowsOf(r);
  if (columnsOf(a) > k) {
    // The first k columns decide q, and the rest of r is just qᵀ times the other columns.
    const [first, rest] = [block(cotangent.r, null, [0, k]), block(cotangent.r, null, [k])];
    const byQ = cotangent.q.add(block(a, null, [k]).matmul(rest.transpose()));
    const [square] = gradient({ q: byQ, r: first }, { q, r: block(r, null, [0, k]) }, block(a, null, [0, k]));
    return [concat([square, q.matmul(rest)], -1)];
  }
  const mixed = r.matmul(cotangent.r.transpose()).sub(cotangent.q.transpose().matmul(q));
  const numerator = cotangent.q.add(q.matmul(mixed.tril().add(mixed.tril(-1).transpose())));
  return [triangularSolution(r, numerator.transpose(), 'upper').transpose()];
}
