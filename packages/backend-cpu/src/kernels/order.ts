import {
  forEachStep,
  type LoopNest,
  range,
  type ScanKernel,
  type SortKernel,
  scalarTypeOf,
} from '@tensorloom/core/backend';
import type { Operands } from '../elements.js';
import { combiner } from './reduce.js';

export function scan(kernel: ScanKernel, operands: Operands): void {
  const add = combiner('sum', scalarTypeOf(kernel.outputs[0].dtype));
  mapRows(kernel, operands, (row) => {
    for (let i = 1; i < row.length; i++) row[i] = add(row[i - 1], row[i]);
    return row;
  });
}

export function sort(kernel: SortKernel, operands: Operands): void {
  const direction = kernel.descending ? -1 : 1;
  // Array sorts are stable.
  mapRows(kernel, operands, (row) => range(row.length).sort((i, j) => direction * compare(row[i], row[j])));
}

/** NaN is the largest. */
function compare(a: number, b: number): number {
  return Number(Number.isNaN(a)) - Number(Number.isNaN(b)) || Number(a > b) - Number(a < b);
}

function mapRows(kernel: LoopNest, { inputs, output }: Operands, transform: (row: Float64Array) => ArrayLike<number>) {
  const last = kernel.shape.length - 1;
  const addressed = [kernel.inputs[0], kernel.outputs[0]];
  const [inputStride, outputStride] = addressed.map(({ strides }) => strides[last]);
  const row = new Float64Array(kernel.shape[last]);
  forEachStep(kernel.shape.slice(0, last), addressed, ([from, to]) => {
    inputs[0].copyTo(row, from, inputStride);
    const result = transform(row);
    for (let i = 0; i < row.length; i++) output.set(to + i * outputStride, result[i]);
  });
}
