import { checkOptions, describe } from '../data/arguments.js';
import { bytesPerElement, isFloat, scalarTypeOf } from '../data/dtype.js';
import { ArgumentError, DTypeError, ShapeError } from '../data/errors.js';
import { formatShape, sameShape } from '../data/shape.js';
import { indexAlong, load, type Term } from '../kernel/formula/term.js';
import { scope } from '../tensor/scope.js';
import { commonDevice } from '../tensor/storage.js';
import { refuseGradient } from '../tensor/tape.js';
import { checkTensor, isTensor, type Tensor } from '../tensor/tensor.js';
import { checkFormula } from './check.js';
import { evaluate, evaluateReduction } from './evaluate.js';
import { narrow, reshape, stopGradient } from './view.js';

/** Options of `quantize`. */
export interface QuantizeOptions {
  /** The bits in a code. The default is 4. */
  readonly bits?: 4 | 8;
  /** How many neighbours in a row share a range: a multiple of 8 that divides the row. The default is 32. */
  readonly groupSize?: number;
}

/**
 * A matrix `[out, in]` as codes. Each row is cut into groups, and a code stands for
 * low + code · (high − low) / (2^bits − 1), with the low and the high of its group.
 */
export interface PackedWeight {
  readonly bits: 4 | 8;
  readonly groupSize: number;
  /** uint32 `[out, in · bits / 32]`. The first code of a word is in its lowest bits. */
  readonly codes: Tensor;
  /** `[out, in / groupSize, 2]`: each low and its high, in the dtype of the weight. */
  readonly ranges: Tensor;
}

/** What {@link quantize} gives. It is a plain object, so `scope` and `compile` see the tensors in it. */
export interface QuantizedWeight extends PackedWeight, Disposable {
  /** `[out, in]` */
  readonly shape: readonly [number, number];
  /** The bytes that its tensors take. */
  readonly nbytes: number;
  dispose(): void;
}

/** The lengths of the axes `[out, groups, words, slots]`, in which a code has a place of its own. */
type Places = [rows: number, groups: number, words: number, slots: number];

/**
 * Rounds a weight `[out, in]` to the nearest of 16 or 256 even steps between the extremes of each group.
 * A NaN or an infinity in it is a failed `check`.
 *
 * @example
 * const packed = quantize(weight, { bits: 4, groupSize: 32 });
 * const y = quantizedMatmul(x, packed); // as linear(x, weight)
 */
export function quantize(weight: Tensor, options: QuantizeOptions = {}): QuantizedWeight {
  const op = 'quantize';
  const { bits = 4, groupSize = 32 } = checkOptions(op, options, ['bits', 'groupSize']);
  const { dtype, shape } = checkTensor(op, weight);
  checkFormat(op, bits, groupSize);
  if (!isFloat(dtype)) throw new DTypeError(`${op}: the weight must be a float, not ${dtype}`);
  if (shape.length !== 2 || shape[1] % groupSize !== 0) {
    throw new ShapeError(
      `${op}: the weight must be [out, in], with an in that the groupSize of ${groupSize} divides, but is ${formatShape(shape)}`,
    );
  }

  const tensors = scope(() => {
    const places = placesOf(shape[0], shape[1] / groupSize, bits, groupSize);
    const [rows, groups, words, slots] = places;
    const element = load(reshape(stopGradient(weight), places).value);
    const [lows, highs] = (['min', 'max'] as const).map((extreme) =>
      evaluateReduction(op, extreme, element, { axes: [2, 3], dtype }),
    );
    const [low, high] = [load(lows.value), load(highs.value)];
    checkFormula(
      high.sub(low).isFinite(),
      `${op}: the weight holds a NaN or an infinity, or a group whose range overflows`,
    );
    // An even group has a step of zero, and the cast takes 0 / 0 to code 0.
    const steps = element.sub(low).div(stepOf(low, high, bits));
    const code = steps.apply('round').cast('uint32').apply('minimum', topCode(bits));
    const codes = evaluateReduction(op, 'sum', code.apply('shiftLeft', shiftOf(slots, bits)), {
      axes: [3],
      dtype: 'uint32',
      resultShape: [rows, groups * words],
    });
    const ranges = evaluate(op, low.when(indexAlong(2).equal(0), high), dtype);
    return { codes, ranges: reshape(ranges, [rows, groups, 2]) };
  });

  refuseGradient([weight.value], [tensors.ranges.value], `${op} has no gradient; give it stopGradient(weight)`);
  const parts = Object.values(tensors);
  const nbytes = parts.reduce((total, part) => total + part.size * bytesPerElement(part.dtype), 0);
  const packed = { ...tensors, bits, groupSize, shape: [shape[0], shape[1]] as const, nbytes };
  // Hidden, or `compile` would tell weights apart by these functions, and trace for each.
  const disposal = {
    value() {
      for (const part of parts) part.dispose();
    },
  };
  return Object.defineProperties(packed, { dispose: disposal, [Symbol.dispose]: disposal }) as QuantizedWeight;
}

/** The weight `[out, in]` that the codes stand for. */
export function dequantize(packed: PackedWeight): Tensor {
  const [rows, groups, words, slots] = checkPacked('dequantize', packed);
  return scope(() => {
    const word = load(reshape(packed.codes, [rows, groups, words, 1]).value);
    const ranges = reshape(packed.ranges, [rows, groups, 2, 1]);
    const [low, high] = [0, 1].map((end) => load(narrow(ranges, 2, end, 1).value));
    const code = word.apply('shiftRight', shiftOf(slots, packed.bits)).and(topCode(packed.bits));
    const { dtype } = ranges;
    const weight = low.add(code.cast(scalarTypeOf(dtype)).mul(stepOf(low, high, packed.bits)));
    return reshape(evaluate('dequantize', weight, dtype), [rows, groups * packed.groupSize]);
  });
}

/** Checks that the parts of a packed weight belong together. */
export function checkPacked(op: string, packed: PackedWeight): Places {
  const { codes, ranges, bits, groupSize } = Object(packed) as PackedWeight;
  if (!isTensor(codes) || !isTensor(ranges)) {
    throw new ArgumentError(`${op}: expected a packed weight, as quantize gives, not ${describe(packed)}`);
  }
  checkFormat(op, bits, groupSize);
  commonDevice(op, [codes.value, ranges.value]);
  if (codes.dtype !== 'uint32' || !isFloat(ranges.dtype)) {
    throw new DTypeError(`${op}: codes must be uint32 and ranges floats, not ${codes.dtype} and ${ranges.dtype}`);
  }
  const places = placesOf(ranges.shape[0], ranges.shape[1], bits, groupSize);
  const [rows, groups, words] = places;
  if (!sameShape(ranges.shape, [rows, groups, 2]) || !sameShape(codes.shape, [rows, groups * words])) {
    throw new ShapeError(
      `${op}: codes ${formatShape(codes.shape)} and ranges ${formatShape(ranges.shape)} do not fit ${bits} bits in groups of ${groupSize}`,
    );
  }
  return places;
}

function checkFormat(op: string, bits: number, groupSize: number): void {
  if (bits !== 4 && bits !== 8) throw new ArgumentError(`${op}: bits must be 4 or 8, not ${describe(bits)}`);
  if (!(Number.isInteger(groupSize) && groupSize > 0 && groupSize % 8 === 0)) {
    throw new ArgumentError(`${op}: groupSize must be a positive multiple of 8, not ${describe(groupSize)}`);
  }
}

function placesOf(rows: number, groups: number, bits: number, groupSize: number): Places {
  return [rows, groups, (groupSize * bits) / 32, 32 / bits];
}

function topCode(bits: number): number {
  return 2 ** bits - 1;
}

function stepOf(low: Term, high: Term, bits: number): Term {
  return high.sub(low).mul(1 / topCode(bits));
}

/** Where in its word the code of the current slot lies. */
function shiftOf(slots: number, bits: number): Term {
  return indexAlong(slots).mul(bits).cast('uint32');
}
