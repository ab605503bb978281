import { checkOptions } from '../data/arguments.js';
import { bytesPerElement, isFloat } from '../data/dtype.js';
import { DTypeError, ShapeError } from '../data/errors.js';
import { formatShape } from '../data/shape.js';
import { indexAlong, load } from '../kernel/formula/term.js';
import { scope } from '../tensor/scope.js';
import { refuseGradient } from '../tensor/tape.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { checkFormula } from './check.js';
import { evaluate, evaluateReduction } from './evaluate.js';
import { checkFormat, type PackedWeight, placesOf, shiftOf, stepOf, topCode } from './packed.js';
import { reshape, stopGradient } from './view.js';

/** Options of `quantize`. */
export interface QuantizeOptions {
  /** The bits in a code. The default is 4. */
  readonly bits?: 4 | 8;
  /** How many neighbours in a row share a range: a multiple of 8 that divides the row. The default is 32. */
  readonly groupSize?: number;
}

/** What {@link quantize} gives. It is a plain object, so `scope` and `compile` see the tensors in it. */
export interface QuantizedWeight extends PackedWeight, Disposable {
  /** `[out, in]` */
  readonly shape: readonly [number, number];
  /** The bytes that its tensors take. */
  readonly nbytes: number;
  dispose(): void;
}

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
    const [rows, groups, words] = places;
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
    const codes = evaluateReduction(op, 'sum', code.apply('shiftLeft', shiftOf(bits)), {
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
