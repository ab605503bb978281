import { forEachStep, type GatherMatmulKernel, sizeOf } from '@tensorloom/core/backend';
import type { Operands } from '../elements.js';
import { addressedBy, finisherOf } from '../expression.js';
import { unpackerOf } from './quantized-matmul.js';

/** Multiplies each row of x by the matrix that it picks, one row of that at a time. */
export function gatherMatmul(kernel: GatherMatmulKernel, operands: Operands): void {
  const [tokens, slots, columns, matrices, ...summed] = kernel.shape;
  const [x, picks, weight] = operands.inputs;
  const addressed = addressedBy(kernel);
  const stridesAlong = (loop: number) => addressed.map(({ strides }) => strides[loop]);
  const isPacked = summed.length > 1;
  const [acrossColumns, acrossMatrices, alongDepth] = [2, 3, isPacked ? 6 : 4].map(stridesAlong);
  const depth = sizeOf(summed.slice(0, 3));
  const [factors, weights, sums] = [depth, depth, columns].map((length) => new Float64Array(length));
  const read = isPacked
    ? unpackerOf(kernel, operands)
    : (starts: readonly number[], row: Float64Array) => weight.copyTo(row, starts[2], alongDepth[2]);
  const finish = finisherOf(kernel.epilogue, operands);

  forEachStep([tokens, slots], addressed, (starts) => {
    x.copyTo(factors, starts[0], alongDepth[0]);
    const matrix = Math.min(Math.max(picks.get(starts[1]), 0), matrices - 1);
    for (let column = 0; column < columns; column++) {
      read(
        starts.map((start, i) => start + matrix * acrossMatrices[i] + column * acrossColumns[i]),
        weights,
      );
      let sum = 0;
      for (let k = 0; k < depth; k++) sum += factors[k] * weights[k];
      sums[column] = sum;
    }
    finish({ starts, strides: acrossColumns, length: columns }, sums);
  });
}
