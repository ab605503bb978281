import { forEachStep, isFloat, type MatmulKernel } from '@tensorloom/core/backend';
import type { Elements, Operands } from '../elements.js';
import { addressedBy, evaluatorOf } from '../expression.js';
import { TO_TYPE } from '../scalar-ops.js';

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
  const epilogue = evaluatorOf(kernel.epilogue, operands);
  const addressed = addressedBy(kernel);
  const columnStrides = addressed.map(({ strides }) => strides[shape.length - 2]);
  const [aDepthStride, bDepthStride] = addressed.map(({ strides }) => strides[shape.length - 1]);
  const toType = TO_TYPE[isFloat(type) ? 'float64' : type];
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
    const addresses = [...starts];
    for (const sum of sums) {
      operands.output.set(addresses[addresses.length - 1], epilogue(addresses, toType(sum)));
      for (let i = 0; i < addresses.length; i++) addresses[i] += columnStrides[i];
    }
  });
}

// These two give the same sums. Each walks the matrix in the order in which it is stored.

function productByColumns(row: Float64Array, { elements, start, columnStride, rowStride }: Matrix, sums: Float64Array) {
  for (let n = 0; n < sums.length; n++) {
    let sum = 0;
    for (let k = 0, at = start + n * columnStride; k < row.length; k++, at += rowStride)
      sum += row[k] * elements.get(at);
    sums[n] = sum;
  }
}

function productByRows(row: Float64Array, { elements, start, columnStride, rowStride }: Matrix, sums: Float64Array) {
  sums.fill(0);
  for (let k = 0; k < row.length; k++) {
    const factor = row[k];
    for (let n = 0, at = start + k * rowStride; n < sums.length; n++, at += columnStride)
      sums[n] += factor * elements.get(at);
  }
}

function wrappingProduct(row: Float64Array, { elements, start, columnStride, rowStride }: Matrix, sums: Float64Array) {
  for (let n = 0; n < sums.length; n++) {
    const at = start + n * columnStride;
    sums[n] = row.reduce((sum, factor, k) => (sum + Math.imul(factor, elements.get(at + k * rowStride))) | 0, 0);
  }
}
