import { isFloat, promote, scalarTypeOf } from '../../data/dtype.js';
import { DTypeError, ShapeError } from '../../data/errors.js';
import { formatShape, range, type Shape, sizeOf } from '../../data/shape.js';
import { accumulator } from '../../kernel/formula/term.js';
import type { GatherMatmulKernel } from '../../kernel/fused-kernels.js';
import { WEIGHT_OPERANDS } from '../../kernel/projection.js';
import { scope } from '../../tensor/scope.js';
import { blankValue, commonDevice } from '../../tensor/storage.js';
import { checkTensor, isTensor, Tensor } from '../../tensor/tensor.js';
import { autocast, autocastPacked } from '../autocast.js';
import { maximum, minimum } from '../binary.js';
import { checkIndices, take, UNCHECKED } from '../indexing.js';
import { concat } from '../join.js';
import { multiply } from '../matmul.js';
import { checkPacked, dequantize, dtypeOfPacked, mapPacked, type Packed } from '../packed.js';
import { cast } from '../unary.js';
import { broadcastTo, narrow, reshape, transpose, unsqueeze } from '../view.js';
import { operandsOfPacked, PACKED_INPUTS, stridesAlongSum } from './packed-operands.js';
import { defineFused } from './run.js';

const OP = 'gatherMatmul';

/** The decomposition copies the matrices that are picked, and about this many elements at a time. */
const MOST_COPIED = 2 ** 24;

/**
 * Multiplies each row of x by the transpose of the matrix that it picks, as a mixture of experts does. `weight` stacks `count`
 * matrices as `[count · out, in]`, and may be packed. `picks` is int32 `[tokens, slots]`, and one out of range counts as the nearest.
 * `x` is `[tokens, slots or 1, in]`, and the result `[tokens, slots, out]`. A backend with a kernel for it reads the matrices in place.
 */
export function gatherMatmul(x: Tensor, weight: Tensor | Packed, picks: Tensor, count: number): Tensor {
  if (!isTensor(weight)) checkPacked(OP, weight);
  return scope(() =>
    isTensor(weight)
      ? multiplyPicked(...autocast(x, weight), picks, count)
      : multiplyPicked(...autocast(x), autocastPacked(weight), picks, count),
  );
}

function multiplyPicked(x: Tensor, weight: Tensor | Packed, picks: Tensor, count: number): Tensor {
  const [rows, ...sumLoops] = isTensor(weight) ? weight.shape : checkPacked(OP, weight);
  const depth = sizeOf(sumLoops);
  const first = isTensor(weight) ? weight : weight.codes;
  commonDevice(OP, [checkTensor(OP, x).value, first.value]);
  const [tokens, slots] = checkTensor(OP, picks).shape;
  const fits = picks.ndim === 2 && x.ndim === 3 && x.shape[0] === tokens && [1, slots].includes(x.shape[1]);
  if (
    !fits ||
    first.ndim !== 2 ||
    x.shape[2] !== depth ||
    !Number.isInteger(count) ||
    !(count > 0) ||
    rows % count !== 0
  ) {
    throw new ShapeError(
      `${OP}: picks ${formatShape(picks.shape)} among ${count} matrices in [${rows}, ${depth}] do not fit x ${formatShape(x.shape)}`,
    );
  }
  const dtypes = [x.dtype, isTensor(weight) ? weight.dtype : dtypeOfPacked(weight)];
  if (!dtypes.every(isFloat))
    throw new DTypeError(`${OP}: x and the weight must be floats, not ${dtypes.join(' and ')}`);

  return scope(() => {
    const rowsOfX = broadcastTo(cast(x, promote(OP, dtypes)), [tokens, slots, depth]);
    const indices = new Tensor(checkIndices(OP, picks, x));
    return runProduct({ x: rowsOfX, weight, picks: indices, count, columns: rows / count, sumLoops })[0];
  });
}

interface Product {
  /** It has the dtype of the result. */
  readonly x: Tensor;
  readonly weight: Tensor | Packed;
  readonly picks: Tensor;
  readonly count: number;
  readonly columns: number;
  readonly sumLoops: Shape;
}

const runProduct = /* @__PURE__ */ defineFused<GatherMatmulKernel, Product>({
  name: 'gatherMatmul',
  loops: ['tokens', 'slots', 'n', 'matrices', 'k'],
  inputs: ['x', 'picks', 'weight?', 'codes?', ...PACKED_INPUTS],
  outputs: ['y'],
  isProduct: true,
  merge: (kernel) => kernel,
  folds: { tokens: WEIGHT_OPERANDS },
  layOut({ x, weight, picks, count, columns, sumLoops }) {
    const type = scalarTypeOf(x.dtype);
    const y = blankValue(x.device, x.dtype, [...picks.shape, columns]);
    const summed = isTensor(weight) ? sumLoops : [...sumLoops, 2];
    return {
      settings: { type, summedLoops: summed.length },
      loops: {
        shape: [...y.shape, count, ...summed],
        place(layout, name = 'y') {
          const { strides, offset } = layout;
          const [first, second, third = 0] = strides;
          if (name === 'y' || name === 'picks')
            return { strides: [first, second, third, 0, ...summed.map(() => 0)], offset };
          const alongSum = isTensor(weight) ? strides.slice(-1) : stridesAlongSum(name, layout, sumLoops);
          return {
            strides: [...(name === 'x' ? [first, second, 0, 0] : [0, 0, first, first * columns]), ...alongSum],
            offset,
          };
        },
      },
      inputs: {
        x: x.value,
        picks: picks.value,
        ...(isTensor(weight) ? { weight: weight.value } : operandsOfPacked(weight)),
      },
      outputs: { y },
      epilogue: accumulator(type),
    };
  },
  decompose({ x, weight, picks, count, columns }) {
    const [tokens, slots, depth] = x.shape;
    const atOnce = Math.max(1, Math.floor(MOST_COPIED / (slots * columns * depth || 1)));
    const productOf = (start: number) => {
      const some = (whole: Tensor) => narrow(whole, 0, start, Math.min(atOnce, tokens - start));
      const chosen = minimum(maximum(some(picks), 0), count - 1);
      const pick = (part: Tensor) => {
        const row = part.shape.slice(1);
        return reshape(take(reshape(part, [count, columns, ...row]), chosen, 0, UNCHECKED), [
          chosen.size * columns,
          ...row,
        ]);
      };
      const matrices = reshape(isTensor(weight) ? pick(weight) : dequantize(mapPacked(weight, pick)), [
        ...chosen.shape,
        columns,
        depth,
      ]);
      return reshape(multiply(OP, unsqueeze(some(x), 2), transpose(matrices), x.dtype), [...chosen.shape, columns]);
    };
    return [concat(range(Math.ceil(tokens / atOnce) || 1).map((nth) => scope(() => productOf(nth * atOnce))))];
  },
});
