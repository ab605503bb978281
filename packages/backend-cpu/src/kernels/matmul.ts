import { forEachStep, isFloat, type MatmulKernel } from '@tensorloom/core/backend';
import type { Elements, Operands } from '../elements.js';
import { addressedBy, finisherOf } from '../expression.js';
import { roundAll } from '../runs.js';

/** One matrix of the right operand. */
interface Matrix {
  readonly elements: Elements;
  readonly start: number;
  readonly columnStride: number;
  readonly rowStride: number;
}

export function matmul(kernel: MatmulKernel, operands: Operands): void {
  const { shape, type } = kernel;
  const [a, b] = operands.inputs;
  const [columns, depth] = shape.slice(-2);
  const finish = finisherOf(kernel.epilogue, operands);
  const addressed = addressedBy(kernel);
  const columnStrides = addressed.map(({ strides }) => strides[shape.length - 2]);
  const [aDepthStride, bDepthStride] = addressed.map(({ strides }) => strides[shape.length - 1]);
  const rowTimesMatrix = !isFloat(type)
    ? wrappingProduct
    : Math.abs(columnStrides[1]) < Math.abs(bDepthStride)
      ? productByRows
      : productByColumns;

  const row = new Float64Array(depth);
  const sums = new Float64Array(columns);
  forEachStep(shape.slice(0, -2), addressed, (starts) => {
    a.copyTo(row, starts[0], aDepthStride);
    rowTimesMatrix(
      row,
      { elements: b, start: starts[1], columnStride: columnStrides[1], rowStride: bDepthStride },
      sums,
    );
    if (!isFloat(type)) roundAll(sums, columns, type);
    finish({ starts, strides: columnStrides, length: columns }, sums);
  });
}

// These two give the same sums. Each walks the matrix in the order in which it is stored.

function productByColumns(row: Float64Array, { elements, start, columnStride, rowStride }: Matrix, sums: Float64Array) {
  for (let n = 0; n < sums.length; n++) sums[n] = elements.dot(row, start + n * columnStride, rowStride);
}

function productByRows(row: Float64Array, { elements, start, columnStride, rowStride }: Matrix, sums: Float64Array) {
  sums.fill(0);
  for (let k = 0; k < row.length; k++) elements.addTo(sums, row[k], start + k * rowStride, columnStride);
}

function wrappingProduct(row: Float64Array, { elements, start, columnStride, rowStride }: Matrix, sums: Float64Array) {
  for (let n = 0; n < sums.length; n++) {
    const at = start + n * columnStride;
    sums[n] = row.reduce((sum, factor, k) => (sum + Math.imul(factor, elements.get(at + k * rowStride))) | 0, 0);
  }
}
