import { byName, forEachStep, type LoopNest, packingOf, type QuantizedMatmulKernel } from '@tensorloom/core/backend';
import type { Operands } from '../elements.js';
import { addressedBy, finisherOf } from '../expression.js';

/** Unpacks one row of the weight at a time, and multiplies every row of x by it. */
export function quantizedMatmul(kernel: QuantizedMatmulKernel, operands: Operands): void {
  const [rows, columns, blocks, words, slots] = kernel.shape;
  const depth = blocks * words * slots;
  const factors = new Float64Array(rows * depth);
  let filled = 0;
  forEachStep([rows, 1, blocks, words, slots], [kernel.inputs[0]], ([address]) => {
    factors[filled++] = operands.inputs[0].get(address);
  });

  const weights = new Float64Array(depth);
  const unpack = unpackerOf(kernel, operands);
  const finish = finisherOf(kernel.epilogue, operands);
  const addressed = addressedBy(kernel);
  const rowStrides = addressed.map(({ strides }) => strides[0]);
  const sums = new Float64Array(rows);
  for (let column = 0; column < columns; column++) {
    const starts = addressed.map(({ offset, strides }) => offset + column * strides[1]);
    unpack(starts, weights);
    for (let row = 0; row < rows; row++) {
      let sum = 0;
      for (let k = 0; k < depth; k++) sum += factors[row * depth + k] * weights[k];
      sums[row] = sum;
    }
    finish({ starts, strides: rowStrides, length: rows }, sums);
  }
}

/** Gives the function that fills `weights` with one row of a packed weight, from where that starts in each input. */
export function unpackerOf({ shape, inputs }: LoopNest, operands: Operands) {
  const [blocks, words, slots] = shape.slice(-4);
  const parts = byName(
    inputs.map(({ name, strides }, index) => ({
      name,
      index,
      strides: strides.slice(-4),
      elements: operands.inputs[index],
    })),
  );
  const { codes, ranges, scales, highCodes, multipliers } = parts;
  const ends = ranges ?? scales;
  const { scheme, bits, highBits, groupSize } = packingOf(shape, byName(inputs));
  const [lowBits, groupWords] = [bits - highBits, groupSize / slots];
  const [lowMask, highMask] = [2 ** lowBits - 1, 2 ** highBits - 1];

  return (starts: readonly number[], weights: Float64Array) => {
    for (let block = 0, k = 0; block < blocks; block++) {
      const start = ({ index, strides }: typeof codes) => starts[index] + block * strides[0];
      for (let word = 0; word < words; ) {
        let [a, b] = [ends.elements.get(start(ends)), ends.elements.get(start(ends) + ends.strides[3])];
        const multiplier = (at: number) => multipliers.elements.get(start(multipliers) + at);
        const group = word / groupWords;
        if (multipliers && scheme === 'symmetric') a *= multiplier(group) - 128;
        else if (multipliers) [a, b] = [a * multiplier(2 * group), b * multiplier(2 * group + 1)];
        const [low, step] =
          scheme === 'ranges' ? [a, (b - a) / lowMask] : [scheme === 'affine' ? b : -a * 2 ** (bits - 1), a];

        for (const end = word + groupWords; word < end; word++) {
          const lows = codes.elements.get(start(codes) + word * codes.strides[1]);
          const highs = highCodes
            ? highCodes.elements.get(start(highCodes) + ((word * highBits) >> 2)) >>> ((word * highBits) & 3)
            : 0;
          for (let shift = 0; shift < 32; shift += lowBits) {
            weights[k++] = low + (((lows >>> shift) & lowMask) + 16 * ((highs >>> shift) & highMask)) * step;
          }
        }
      }
    }
  };
}
