import { arange, type CreateOptions, eye, type Slice, type Tensor, where } from '@tensorloom/core';

// Small helpers for batches of matrices, which lie in a tensor's last two axes.

/** For indices that are in range by construction. It spares the dispatch that would check them. */
export const UNCHECKED = { outOfRange: 'ignore' } as const;

export function rowsOf(a: Tensor): number {
  return a.shape[a.ndim - 2];
}

export function columnsOf(a: Tensor): number {
  return a.shape[a.ndim - 1];
}

export function batchOf(a: Tensor): readonly number[] {
  return a.shape.slice(0, -2);
}

export function like({ dtype, device }: Tensor): CreateOptions {
  return { dtype, device };
}

/** The distance from 1 to the next float. */
export function epsilonOf({ dtype }: Tensor): number {
  return dtype === 'float64' ? 2 ** -52 : 2 ** -23;
}

/** A view of some rows and columns. Unlike in `slice`, an index keeps its axis. */
export function block(a: Tensor, rows: Slice, columns: Slice = null): Tensor {
  const kept = (part: Slice): Slice => (typeof part === 'number' ? [part, part + 1] : part);
  return a.slice(...batchOf(a).map(() => null), kept(rows), kept(columns));
}

/** The number of each row and of each column, in shapes that broadcast against the matrix. */
export function positionsIn(a: Tensor): { row: Tensor; column: Tensor } {
  const count = (length: number) => arange(length, { dtype: 'int32', device: a.device });
  return { row: count(rowsOf(a)).unsqueeze(1), column: count(columnsOf(a)) };
}

/** An n × n identity for each matrix of the batch. */
export function identitiesFor(a: Tensor, n: number): Tensor {
  return eye(n, like(a)).broadcastTo([...batchOf(a), n, n]);
}

/** The rows that `order`, a column of indices, names. */
export function takeRows(a: Tensor, order: Tensor): Tensor {
  return a.takeAlongAxis(order, -2, UNCHECKED);
}

/** The columns that `order`, a row of indices, names. */
export function takeColumns(a: Tensor, order: Tensor): Tensor {
  return a.takeAlongAxis(order, -1, UNCHECKED);
}

/** A divisor for places where only a zero is ever divided by zero, and should stay one. */
export function orOne(x: Tensor): Tensor {
  return where(x.equal(0), 1, x);
}

/** The largest magnitude along the axes. Once divided by it, values can be squared without overflow. */
export function scaleOf(a: Tensor, axis: number | number[]): Tensor {
  return orOne(a.abs().max(axis, { keepDims: true }));
}
