import { isFloat, promote, scalarTypeOf } from '../data/dtype.js';
import type { Addressing } from '../data/layout.js';
import { formatShape, sameShape, sizeOf } from '../data/shape.js';
import { DTypeError, ShapeError } from '../errors.js';
import { Lowering } from '../formula/lowering.js';
import { accumulator, load, type Term } from '../formula/term.js';
import type { QuantizedMatmulKernel } from '../kernel/kernel.js';
import { commonDevice } from '../ops/evaluate.js';
import { multiply } from '../ops/matmul.js';
import { reshape, transpose } from '../ops/view.js';
import { operandOf } from '../tensor/launch.js';
import { scope } from '../tensor/scope.js';
import { blankValue, type Value } from '../tensor/storage.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { checkPacked, dequantize, type PackedWeight } from './quantize.js';
import { runFused } from './run.js';

const OP = 'quantizedMatmul';

/**
 * x · weightᵀ + bias, as `linear` gives it for `dequantize(packed)`. A backend with a kernel for it unpacks the codes as it
 * multiplies, so the weight never exists in floats.
 */
export function quantizedMatmul(x: Tensor, packed: PackedWeight, bias?: Tensor | null): Tensor {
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
  const device = commonDevice(OP, [packed.codes.value, ...floats.map(({ value }) => value)]);
  const dtype = promote(OP, [packed.ranges.dtype, ...dtypes]);
  const type = scalarTypeOf(dtype);
  const finish = (total: Term) => (bias ? total.add(load(bias.value).cast(type)) : total);

  return scope(() => {
    const batch = x.shape.slice(0, -1);
    const rows = reshape(x, [sizeOf(batch), depth]);
    const output = blankValue(device, dtype, [rows.shape[0], columns]);
    const [, words, slots] = depthLoops;
    const lowering = new Lowering();
    const include = ({ storage, offset, strides }: Value, loops: (...strides: number[]) => number[]) =>
      lowering.input(storage, { strides: loops(...strides), offset });
    include(rows.value, (row, step) => [row, 0, step * words * slots, step * slots, step, 0]);
    include(packed.codes.value, (row, word) => [0, row, word * words, word, 0, 0]);
    include(packed.ranges.value, (row, group, end) => [0, row, group, 0, 0, end]);
    const overResults = ({ strides, offset }: Addressing) => ({
      strides: [strides.at(-2) ?? 0, strides.at(-1) ?? 0, 0, 0, 0, 0],
      offset,
    });
    const kernel: QuantizedMatmulKernel = {
      kind: 'quantizedMatmul',
      shape: [...output.shape, ...depthLoops, 2],
      type,
      epilogue: lowering.expression(finish(accumulator(type)), overResults),
      inputs: lowering.operands,
      outputs: [operandOf(output.storage, overResults(output))],
    };
    const inputs = [rows, packed.codes, packed.ranges, ...floats.slice(1)].map(({ value }) => value);
    const product = runFused({ kernel, inputs, scalars: [], output }, () =>
      multiply(OP, rows, transpose(dequantize(packed)), dtype, finish),
    );
    return reshape(product, [...batch, columns]);
  });
}
