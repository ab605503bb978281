import { ShapeError, type Tensor, where } from '@tensorloom/core';
import { formatShape, range } from '@tensorloom/core/toolkit';
import { ignored, int } from '../definition/attributes.js';
import { type OperatorTable, operator } from '../definition/operator.js';
import { dtypeOf, type ElementType, nameOfCode, typeOfCode } from '../file/element-types.js';
import { fromFront, limitsOf, positions, sliceAlong, widened, withTrailing } from './common.js';
import { CONVOLUTION, convolve } from './convolution.js';

const GRANULARITY = { axis: int(1), block_size: int(0), output_dtype: int(0) };

const refusesCode = (code: number) => code !== 0 && !typeOfCode(code) && `${nameOfCode(code)} is not supported`;

/** A scale or a zero point, which is for all of x, for each index along an axis, or for each block along it. */
function spreadOver(x: Tensor, each: Tensor, given: number, blockSize: number): Tensor {
  if (each.size === 1) return each.reshape([]);
  const axis = fromFront(given, x.ndim);
  if (blockSize > 0) return each.take(positions(x.shape[axis], x.device).floorDiv(blockSize), axis);
  if (each.ndim === 1 && each.size === x.shape[axis]) return withTrailing(each, x.ndim - 1 - axis);
  throw new ShapeError(
    `${formatShape(each.shape)} is not one number for each index of axis ${axis} of ${formatShape(x.shape)}`,
  );
}

export function saturated(x: Tensor, zero: Tensor | undefined, type: ElementType): Tensor {
  const rounded = x.cast('float32').round();
  return (zero ? rounded.add(zero) : rounded).clamp(...limitsOf(type));
}

/** Codes less their zero point, as floats, which hold them exactly. */
export function centred(codes: Tensor, zero?: Tensor): Tensor {
  return zero ? codes.cast('float32').sub(zero) : codes.cast('float32');
}

/** A product of two centred bytes is below 2¹⁶, so float32 holds every sum of this many exactly. */
const EXACT_TERMS = 256;

/** The int32 sum of products over `depth`, from runs of it that the float kernels multiply without rounding. */
function sumInRuns(depth: number, run: number, multiply: (part: readonly [number, number]) => Tensor): Tensor {
  return range(Math.max(1, Math.ceil(depth / run)))
    .map((i) =>
      multiply([i * run, (i + 1) * run])
        .round()
        .cast('int32'),
    )
    .reduce((a, b) => a.add(b));
}

/** A list of numbers for the left operand of a product has one for each row. */
const perRow = (each: Tensor) => (each.ndim === 1 && each.size > 1 ? each.unsqueeze(1) : scalarIfOne(each));
const scalarIfOne = (each: Tensor) => (each.size === 1 ? each.reshape([]) : each);

export function integerMatmul(a: Tensor, b: Tensor, aZero?: Tensor, bZero?: Tensor): Tensor {
  const [left, right] = [centred(a, aZero && perRow(aZero)), centred(b, bZero && scalarIfOne(bZero))];
  return sumInRuns(a.shape[a.ndim - 1], EXACT_TERMS, (part) =>
    left.slice('...', part).matmul(sliceAlong(right, Math.max(b.ndim - 2, 0), part)),
  );
}

function integerConvolution(
  [x, weight, xZero, weightZero]: [Tensor, Tensor, Tensor?, Tensor?],
  values: Parameters<typeof convolve>[3],
): Tensor {
  const [batch, , ...lengths] = x.shape;
  const [outputs, depth] = weight.shape;
  const grouped = centred(x, xZero?.reshape([])).reshape([batch, values.group, depth, ...lengths]);
  const kernel = centred(weight, weightZero && spreadOver(weight, weightZero, 0, 0));
  const taps = weight.size / (outputs * depth);
  return sumInRuns(depth, Math.max(1, Math.floor(EXACT_TERMS / taps)), (part) => {
    const channels = sliceAlong(grouped, 2, part);
    const merged = channels.reshape([batch, values.group * channels.shape[2], ...lengths]);
    return convolve(merged, sliceAlong(kernel, 1, part), undefined, values);
  });
}

export const BYTES: readonly ElementType[] = ['uint8', 'int8'];
const QUANTIZED_PAIR = ['tensor', 'frozen', 'frozen', 'tensor', 'frozen', 'frozen', 'frozen', 'frozen'] as const;

const quantizedType = (code: number, zero?: ElementType) => zero ?? typeOfCode(code) ?? 'uint8';

export const quantizeLinear = operator({
  inputs: ['tensor', 'frozen', 'frozen?'],
  attributes: { ...GRANULARITY, precision: int(0), saturate: ignored },
  refuses: ({ output_dtype, precision }) => refusesCode(output_dtype) || refusesCode(precision),
  yields: ({ output_dtype }, { types }) => quantizedType(output_dtype, types[2]),
  run([x, scale, zero], { axis, block_size, output_dtype, precision }, { types }) {
    const spread = (each: Tensor) => spreadOver(x, each, axis, block_size);
    const dtype = dtypeOf(typeOfCode(precision) ?? (scale.dtype === 'int32' ? 'float32' : scale.dtype));
    const ratio = x.cast(dtype).div(spread(scale).cast(dtype)).cast(dtype);
    return saturated(ratio, zero && spread(zero), quantizedType(output_dtype, types[2]));
  },
});

export const dequantizeLinear = operator({
  inputs: ['tensor', 'frozen', 'frozen?'],
  attributes: GRANULARITY,
  refuses: ({ output_dtype }) => refusesCode(output_dtype),
  yields: ({ output_dtype }, { types }) => typeOfCode(output_dtype) ?? types[1],
  run([x, scale, zero], { axis, block_size }) {
    const spread = (each: Tensor) => spreadOver(x, each, axis, block_size);
    return centred(x, zero && spread(zero)).mul(spread(scale));
  },
});

/** The codes, and the scale and zero point that make bytes span x and zero. */
export function quantizeDynamically(x: Tensor): Tensor[] {
  const [low, high] = [x.min().minimum(0), x.max().maximum(0)];
  const scale = where(high.equal(low), 1, high.sub(low).div(255));
  const zero = saturated(low.neg().div(scale), undefined, 'uint8');
  return [saturated(x.div(scale), zero, 'uint8'), scale, zero];
}

export const QUANTIZATION: OperatorTable = {
  QuantizeLinear: quantizeLinear,
  DequantizeLinear: dequantizeLinear,
  DynamicQuantizeLinear: operator({
    inputs: ['tensor'],
    accepts: ['float32'],
    outputs: 3,
    yields: () => ['uint8', 'float32', 'uint8'],
    run: ([x]) => quantizeDynamically(x),
  }),
  MatMulInteger: operator({
    inputs: ['tensor', 'tensor', 'frozen?', 'frozen?'],
    accepts: BYTES,
    yields: 'int32',
    run: (inputs) => integerMatmul(...inputs),
  }),
  ConvInteger: operator({
    inputs: ['tensor', 'tensor', 'frozen?', 'frozen?'],
    attributes: CONVOLUTION,
    accepts: BYTES,
    yields: 'int32',
    run: integerConvolution,
  }),
  QLinearMatMul: operator({
    inputs: QUANTIZED_PAIR,
    accepts: BYTES,
    yields: (_, { types }) => types[7],
    run([a, aScale, aZero, b, bScale, bZero, scale, zero], _, { types }) {
      const factor = widened(perRow(aScale)).mul(scalarIfOne(bScale)).div(perRow(scale));
      return saturated(integerMatmul(a, b, aZero, bZero).mul(factor), perRow(zero), types[7] as ElementType);
    },
  }),
  QLinearConv: operator({
    inputs: [...QUANTIZED_PAIR, 'frozen?'],
    attributes: CONVOLUTION,
    accepts: BYTES,
    yields: (_, { types }) => types[7],
    run([x, xScale, xZero, weight, weightScale, weightZero, scale, zero, bias], values, { types }) {
      const sums = integerConvolution([x, weight, xZero, weightZero], values);
      const perChannel = (each: Tensor) => spreadOver(sums, each, 1, 0);
      const factor = perChannel(weightScale).mul(xScale.reshape([])).div(scale.reshape([]));
      return saturated(
        (bias ? sums.add(perChannel(bias)) : sums).mul(factor),
        zero.reshape([]),
        types[7] as ElementType,
      );
    },
  }),
};
