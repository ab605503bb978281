import { type DType, isFloat, promote, scalarTypeOf } from '../../data/dtype.js';
import { DTypeError, ShapeError } from '../../data/errors.js';
import { formatShape, type Shape, sameShape, sizeOf } from '../../data/shape.js';
import { accumulator, load, type Term } from '../../kernel/formula/term.js';
import type { QuantizedMatmulGradientKernel, QuantizedMatmulKernel } from '../../kernel/fused-kernels.js';
import { WEIGHT_OPERANDS } from '../../kernel/projection.js';
import { scope } from '../../tensor/scope.js';
import { blankValue, commonDevice, type Value } from '../../tensor/storage.js';
import { isTracked } from '../../tensor/tape.js';
import { checkTensor, Tensor } from '../../tensor/tensor.js';
import { autocast, autocastPacked } from '../autocast.js';
import { evaluate, sumToMatch } from '../evaluate.js';
import { multiply } from '../matmul.js';
import { checkPacked, dequantize, dtypeOfPacked, mapPacked, type Packed, partsOfPacked } from '../packed.js';
import { cast } from '../unary.js';
import { reshape, transpose } from '../view.js';
import { operandsOfPacked, PACKED_INPUTS, stridesAlongSum } from './packed-operands.js';
import { defineFused, type Loops, recordFusedGradient, shielded } from './run.js';

const OP = 'quantizedMatmul';

/**
 * x · weightᵀ + bias, as `linear` gives it for `dequantize(packed)`. A backend with a kernel for it unpacks the codes as it
 * multiplies, so the weight never exists in floats.
 */
export function quantizedMatmul(x: Tensor, packed: Packed, bias?: Tensor | null): Tensor {
  checkPacked(OP, packed);
  return scope(() => multiplyPacked(autocastPacked(packed), ...autocast(x, bias)));
}

function multiplyPacked(packed: Packed, x: Tensor, bias?: Tensor | null): Tensor {
  const [columns, ...depthLoops] = checkPacked(OP, packed);
  const depth = sizeOf(depthLoops);
  const floats = [x, ...(bias === undefined || bias === null ? [] : [bias])].map((input) => checkTensor(OP, input));
  if (x.shape.at(-1) !== depth || (bias && !sameShape(bias.shape, [columns]))) {
    const got = floats.map(({ shape }) => formatShape(shape)).join(' and ');
    throw new ShapeError(
      `${OP}: a weight [${columns}, ${depth}] takes x [..., ${depth}] and bias [${columns}], but got ${got}`,
    );
  }
  const dtypes = floats.map(({ dtype }) => dtype);
  if (!dtypes.every(isFloat)) throw new DTypeError(`${OP}: x and bias must be floats, not ${dtypes.join(' and ')}`);
  commonDevice(OP, [packed.codes.value, ...floats.map(({ value }) => value)]);
  const dtype = promote(OP, [dtypeOfPacked(packed), ...dtypes]);

  return scope(() => {
    const batch = x.shape.slice(0, -1);
    // Scales are always float16, so only the dtype of x tells a backend how exact the weights must be.
    const rows = reshape(packed.ranges ? x : cast(x, dtype), [sizeOf(batch), depth]);
    return reshape(productWithGradient({ x: rows, packed, depthLoops, dtype, bias }), [...batch, columns]);
  });
}

/** The backward pass reads the codes too, so the tape holds no weight in floats. */
function productWithGradient(product: Product): Tensor {
  const { x, packed, depthLoops, bias } = product;
  const inputs = bias ? [x.value, bias.value] : [x.value];
  if (!inputs.some(isTracked)) return runProduct(product)[0];
  const parts = new Map(Object.entries(partsOfPacked(packed)).map(([name, { value }]) => [name, value]));
  // Only the decomposition has a gradient by the ranges or scales.
  if ([...parts.values()].some(isTracked)) return runProduct(product)[0];

  const [hiddenX, hiddenBias] = inputs.map((input) => new Tensor(shielded(input)));
  const [y] = runProduct({ ...product, x: hiddenX, bias: hiddenBias });
  recordFusedGradient({
    inputs,
    outputs: [y.value],
    saved: [...parts.values()],
    backward([cotangent], wanted) {
      // The caller's handles may be gone by now.
      const weight = mapPacked(packed, (_, name) => new Tensor(parts.get(name) as Value));
      return [
        wanted[0] ? runGradient({ cotangent, packed: weight, depthLoops, dtype: inputs[0].storage.dtype })[0] : null,
        wanted[1] ? sumToMatch(load(cotangent.value), cotangent.shape, inputs[1]) : null,
      ];
    },
  });
  return y;
}

interface Product {
  /** A matrix. */
  readonly x: Tensor;
  readonly packed: Packed;
  /** The blocks in a row of the weight, the words in a block, and the codes in a word. */
  readonly depthLoops: Shape;
  readonly dtype: DType;
  readonly bias?: Tensor | null;
}

function withBias(sum: Term, bias?: Tensor | null): Term {
  return bias ? sum.add(load(bias.value).cast(sum.type)) : sum;
}

const LOOPS = ['m', 'n', 'blocks', 'words', 'slots', 'ends'];

/** The gradient's kernel has the product's loops, and its operands lie where these of the product do. */
const COUNTERPARTS: Readonly<Record<string, string>> = { cotangent: 'y', gradient: 'x' };

function loopsOf(resultShape: Shape, depthLoops: Shape): Loops {
  return {
    shape: [...resultShape, ...depthLoops, 2],
    place(layout, operand = 'y') {
      const name = COUNTERPARTS[operand] ?? operand;
      const { strides, offset } = layout;
      if (name === 'y') return { strides: [strides.at(-2) ?? 0, strides.at(-1) ?? 0, 0, 0, 0, 0], offset };
      const alongResults = name === 'x' ? [strides[0], 0] : [0, strides[0]];
      return { strides: [...alongResults, ...stridesAlongSum(name, layout, depthLoops)], offset };
    },
  };
}

const runProduct = /* @__PURE__ */ defineFused<QuantizedMatmulKernel, Product>({
  name: 'quantizedMatmul',
  loops: LOOPS,
  inputs: ['x', 'codes', ...PACKED_INPUTS],
  outputs: ['y'],
  isProduct: true,
  merge: (kernel) => kernel,
  folds: { m: WEIGHT_OPERANDS },
  print: (_, [x, ...parts]) => `${x} @ dequantize(${parts.join(', ')})`,
  layOut({ x, packed, depthLoops, dtype, bias }) {
    const type = scalarTypeOf(dtype);
    const y = blankValue(x.device, dtype, [x.shape[0], packed.codes.shape[0]]);
    return {
      settings: { type },
      loops: loopsOf(y.shape, depthLoops),
      inputs: { x: x.value, ...operandsOfPacked(packed) },
      outputs: { y },
      epilogue: withBias(accumulator(type), bias),
    };
  },
  decompose(product): Tensor[] {
    const { x, packed, dtype, bias } = product;
    if (!bias) return [multiply(OP, x, transpose(dequantize(packed)), dtype)];
    // The backend may have the bare product, and only lack its epilogue.
    const [sum] = runProduct({ ...product, dtype: scalarTypeOf(dtype), bias: undefined });
    return [evaluate(OP, withBias(load(sum.value), bias), dtype)];
  },
});

interface Backward extends Pick<Product, 'packed' | 'depthLoops'> {
  readonly cotangent: Tensor;
  /** Of x. */
  readonly dtype: DType;
}

const runGradient = /* @__PURE__ */ defineFused<QuantizedMatmulGradientKernel, Backward>({
  name: 'quantizedMatmulGradient',
  loops: LOOPS,
  inputs: ['cotangent', 'codes', ...PACKED_INPUTS],
  outputs: ['gradient'],
  merge: (kernel) => kernel,
  folds: { m: WEIGHT_OPERANDS },
  layOut: ({ cotangent, packed, depthLoops, dtype }) => ({
    settings: { type: scalarTypeOf(cotangent.dtype) },
    loops: loopsOf(cotangent.shape, depthLoops),
    inputs: { cotangent: cotangent.value, ...operandsOfPacked(packed) },
    outputs: { gradient: blankValue(cotangent.device, dtype, [cotangent.shape[0], sizeOf(depthLoops)]) },
  }),
  decompose: ({ cotangent, packed, dtype }) => [multiply('grad', cotangent, dequantize(packed), dtype)],
});
