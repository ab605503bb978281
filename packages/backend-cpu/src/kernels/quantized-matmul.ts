import { forEachStep, type QuantizedMatmulKernel } from '@tensorloom/core/backend';
import type { Operands } from '../elements.js';
import { addressedBy, finisherOf } from '../expression.js';

/** Unpacks one row of the weight at a time, and multiplies every row of x by it. */
export function quantizedMatmul(kernel: QuantizedMatmulKernel, operands: Operands): void {
  const [rows, columns, groups, words, slots] = kernel.shape;
  const [x, codes, ranges] = operands.inputs;
  const [atX, atCodes, atRanges] = kernel.inputs;
  const bits = 32 / slots;
  const topCode = 2 ** bits - 1;
  const depth = groups * words * slots;

  const factors = new Float64Array(rows * depth);
  let filled = 0;
  forEachStep([rows, 1, groups, words, slots], [atX], ([address]) => {
    factors[filled++] = x.get(address);
  });

  const weights = new Float64Array(depth);
  const unpack = (column: number) => {
    for (let group = 0, k = 0; group < groups; group++) {
      const start = ({ offset, strides }: typeof atCodes) => offset + column * strides[1] + group * strides[2];
      const low = ranges.get(start(atRanges));
      const step = (ranges.get(start(atRanges) + atRanges.strides[5]) - low) / topCode;
      for (let word = 0, at = start(atCodes); word < words; word++, at += atCodes.strides[3]) {
        const packed = codes.get(at);
        for (let shift = 0; shift < 32; shift += bits) weights[k++] = low + ((packed >>> shift) & topCode) * step;
      }
    }
  };

  const finish = finisherOf(kernel.epilogue, operands);
  const addressed = addressedBy(kernel);
  const rowStrides = addressed.map(({ strides }) => strides[0]);
  const sums = new Float64Array(rows);
  for (let column = 0; column < columns; column++) {
    unpack(column);
    for (let row = 0; row < rows; row++) {
      let sum = 0;
      for (let k = 0; k < depth; k++) sum += factors[row * depth + k] * weights[k];
      sums[row] = sum;
    }
    const starts = addressed.map(({ offset, strides }) => offset + column * strides[1]);
    finish({ starts, strides: rowStrides, length: rows }, sums);
  }
}
