import { arange, concat, eye, scope, type Tensor, where } from '@tensorloom/core';
import {
  batchOf,
  block,
  columnsOf,
  epsilonOf,
  like,
  positionsIn,
  rowsOf,
  scaleOf,
  takeColumns,
  UNCHECKED,
} from './matrices.js';
import { filledTo, iterate, PANEL, planned, splitOf } from './panels.js';
import { minusProduct, solveLower, solveUpper } from './triangular.js';

// QR by Householder reflections, with LAPACK's signs. A packed matrix holds R, and below each element of its diagonal the rest of a
// reflection's vector, whose first element is 1. Zeros there stand for no reflection.

/** What `qr` gives, for an m × n matrix and k = min(m, n). */
export interface Qr {
  /** m × k, with orthonormal columns. */
  readonly q: Tensor;
  /** k × n, upper triangular. */
  readonly r: Tensor;
}

export function factorQr(a: Tensor): Qr {
  const scale = scaleOf(a, -2);
  const { q, r } = unpack(pack(a.div(scale), rowsOf(a)));
  return { q, r: r.mul(scale) };
}

/**
 * QR with column pivoting, of a matrix that is not wide and whose elements are of order 1 at most. Its columns, taken in `order`, are
 * q · r, and the magnitudes on r's diagonal fall.
 */
export function factorPivoted(a: Tensor): Qr & { order: Tensor } {
  const n = columnsOf(a);
  if (rowsOf(a) > Math.max(2 * n, PANEL)) {
    // Pivoting goes a column at a time, so products first bring a tall matrix down to a square.
    const tall = factorQr(a);
    const { q, r, order } = factorPivoted(tall.r);
    return { q: tall.q.matmul(q), r, order };
  }
  const { column } = positionsIn(a);
  // The columns' numbers go on top as one more row, so the swaps keep track of themselves.
  const numbered = concat([column.cast(a.dtype).broadcastTo([...batchOf(a), 1, n]), a], -2);
  const steps = arange(n, { dtype: 'int32', device: a.device });
  const done = iterate(n, numbered, (m, k) => pivotAndReflect(m, steps.slice([k, k + 1])));
  return { ...unpack(block(done, [1])), order: block(done, 0).cast('int32') };
}

/** Brings the longest remaining column to place k, and clears it. With k as a tensor, one plan serves every step. */
const pivotAndReflect = /* @__PURE__ */ planned((m: Tensor, k: Tensor) => {
  const { row, column } = positionsIn(m);
  const lengths = where(row.greater(k), m.square(), 0).sum(-2, { keepDims: true });
  const best = where(column.less(k), -1, lengths).argMax(-1, { keepDims: true });
  return reflect(takeColumns(m, where(column.equal(k), best, where(column.equal(best), k, column))), k.add(1), k);
});

/** Gives the packed matrix. */
function pack(a: Tensor, height: number): Tensor {
  const count = Math.min(rowsOf(a), columnsOf(a));
  return scope(() => {
    if (count <= PANEL) return block(packPanel(filledTo(height, a), count), [0, rowsOf(a)]);
    const half = splitOf(count);
    const left = pack(block(a, null, [0, half]), height);
    const { vectors, triangle } = reflectionsIn(left);
    const right = block(a, null, [half]);
    const turned = minusProduct(right, vectors, solveLower(triangle, vectors.transpose().matmul(right)));
    return concat([left, concat([block(turned, [0, half]), pack(block(turned, [half]), height)], -2)], -1);
  });
}

const packPanel = /* @__PURE__ */ planned((a: Tensor, count: number) => iterate(count, a, (m, k) => reflect(m, k, k)));

/** One row or column, which keeps its axis. */
function line(m: Tensor, index: number | Tensor, axis: -2 | -1): Tensor {
  if (typeof index !== 'number') return m.take(index, axis, UNCHECKED);
  return axis === -2 ? block(m, index) : block(m, null, index);
}

/** Applies the reflection that clears column k below the row `top`, and stores its vector there. */
function reflect(m: Tensor, top: number | Tensor, k: number | Tensor): Tensor {
  const { row, column } = positionsIn(m);
  const [topRow, cleared] = [line(m, top, -2), line(m, k, -1).broadcastTo(m.shape)];
  const products = where(row.greater(top), m.mul(cleared), 0).sum(-2, { keepDims: true });
  const [head, tailSquared] = [line(topRow, k, -1), line(products, k, -1)];
  // A tail whose squares may have underflowed is dropped. It is far below the rounding errors.
  const isClear = tailSquared.less(epsilonOf(m) ** 4);
  const length = head.square().add(tailSquared).sqrt();
  const newHead = where(isClear, head, where(head.less(0), length, length.neg()));
  const toVector = where(isClear, 0, head.sub(newHead).reciprocal());
  const tau = where(isClear, 0, newHead.sub(head).div(newHead));
  const weights = topRow.add(products.mul(toVector)).mul(tau);

  const vector = where(row.equal(top), 1, cleared.mul(toVector));
  const updated = where(column.equal(k), where(row.equal(top), newHead, vector), m.sub(vector.mul(weights)));
  return where(row.broadcastTo(m.shape).greaterEqual(top).logicalAnd(column.greaterEqual(k)), updated, m);
}

/** The product of the packed reflections is I − V · T⁻ᵀ · Vᵀ, where V holds the vectors and T is the lower triangle. */
function reflectionsIn(packed: Tensor): { vectors: Tensor; triangle: Tensor } {
  const { row, column } = positionsIn(packed);
  const tails = packed.tril(-1);
  const vectors = where(row.equal(column), tails.notEqual(0).any(-2, { keepDims: true }).cast(packed.dtype), tails);
  const products = vectors.transpose().matmul(vectors);
  const isDiagonal = eye(columnsOf(packed), like(packed)).equal(1);
  return { vectors, triangle: where(isDiagonal, products.maximum(1).mul(0.5), products) };
}

function unpack(packed: Tensor): Qr {
  const count = Math.min(rowsOf(packed), columnsOf(packed));
  const { vectors, triangle } = reflectionsIn(block(packed, null, [0, count]));
  const { row, column } = positionsIn(vectors);
  const weights = solveUpper(triangle.transpose(), block(vectors, [0, count]).transpose());
  return {
    q: minusProduct(row.equal(column).cast(packed.dtype), vectors, weights),
    r: block(packed, [0, count]).triu(),
  };
}
