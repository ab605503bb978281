import {
  arithmeticTypeOf,
  checkFits,
  type DType,
  floatDTypeOf,
  isFloat,
  promote,
  type ScalarType,
  scalarTypeOf,
  traitsOf,
} from '../data/dtype.js';
import { DTypeError } from '../data/errors.js';
import { load, parameter, type Term } from '../kernel/formula/term.js';
import { rangeDTypeOf } from '../tensor/precision.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { evaluate } from './evaluate.js';

/** An operand of an element-wise op. A number takes the dtype of the tensors beside it. */
export type TensorLike = Tensor | number | boolean;

type TermFunction = (...terms: Term[]) => Term;

/**
 * The dtype that the operands other than numbers promote to. Numbers alone are float32. So is, under mixed precision, float16
 * beside a number that it would lose, such as an epsilon or a mask's -1e9: the code was written for float32.
 */
function tensorDType(op: string, operands: readonly TensorLike[]): DType {
  const dtypes: DType[] = [];
  for (const operand of operands) {
    if (typeof operand !== 'number')
      dtypes.push(typeof operand === 'boolean' ? 'bool' : checkTensor(op, operand).dtype);
  }
  const dtype = dtypes.length > 0 ? promote(op, dtypes) : 'float32';
  const wide = rangeDTypeOf(dtype);
  return wide !== dtype && operands.some(isBeyondFloat16) ? wide : dtype;
}

/** Whether it is a number outside the range in which float16 has all its digits. */
function isBeyondFloat16(operand: TensorLike): boolean {
  if (typeof operand !== 'number' || operand === 0 || !Number.isFinite(operand)) return false;
  return Math.abs(operand) < 2 ** -14 || Math.abs(operand) > 65504;
}

/** The dtype in which the operands meet. */
export function commonDType(op: string, operands: readonly TensorLike[]): DType {
  const dtype = tensorDType(op, operands);
  if (isFloat(dtype)) return dtype;
  const numbers = operands.filter((operand) => typeof operand === 'number');
  if (!numbers.every(Number.isInteger)) return 'float32';
  for (const number of numbers) checkFits(op, number, dtype);
  return dtype;
}

/** The operand's current element, as `type`. */
export function termOf(op: string, operand: TensorLike, type: ScalarType): Term {
  if (typeof operand === 'number' || typeof operand === 'boolean') return parameter(Number(operand), type);
  return load(checkTensor(op, operand).value).cast(type);
}

/** Converts a term as `cast` does: to a float by rounding, to an integer by truncating and saturating. */
export function convert(term: Term, dtype: DType): Term {
  if (dtype === 'uint8') return term.cast('int32').apply('maximum', 0).apply('minimum', 255);
  const { scalarType, narrow } = traitsOf(dtype);
  // A float64 is rounded once, not by way of float32.
  const rounded = narrow ? (isFloat(term.type) ? term : term.cast(scalarType)).apply(narrow.rounding) : term;
  return rounded.cast(scalarType);
}

function termsOf(op: string, operands: readonly TensorLike[], type: ScalarType): Term[] {
  return operands.map((operand) => termOf(op, operand, type));
}

/** An element-wise op whose result has the operands' common dtype. */
export function arithmetic(op: string, operands: readonly TensorLike[], formula: TermFunction): Tensor {
  const dtype = commonDType(op, operands);
  return evaluate(op, formula(...termsOf(op, operands, arithmeticTypeOf(dtype))).narrow(dtype), dtype);
}

/** An element-wise op whose result is a float, whatever the operands. */
export function fractional(op: string, operands: readonly TensorLike[], formula: TermFunction): Tensor {
  const dtype = floatDTypeOf(tensorDType(op, operands));
  return evaluate(op, formula(...termsOf(op, operands, scalarTypeOf(dtype))), dtype);
}

/** As `arithmetic` or `fractional`, for an op whose results need more than float16: under mixed precision they are float32. */
export function widening(kind: typeof arithmetic, op: string, operands: readonly TensorLike[], formula: TermFunction) {
  const dtype = tensorDType(op, operands);
  if (rangeDTypeOf(dtype) === dtype) return kind(op, operands, formula);
  return evaluate(op, formula(...termsOf(op, operands, 'float32')), 'float32');
}

/** An element-wise op that compares or classifies numbers. */
export function predicate(op: string, operands: readonly TensorLike[], formula: TermFunction): Tensor {
  const dtype = commonDType(op, operands);
  const { narrow } = traitsOf(dtype);
  // A number is rounded as the tensor's elements were, or 0.1 would differ from a float16 that was made from it.
  const rounded = operands.map((operand) =>
    narrow && typeof operand === 'number' ? narrow.fromBits(narrow.toBits(operand)) : operand,
  );
  return evaluate(op, formula(...termsOf(op, rounded, arithmeticTypeOf(dtype))), 'bool');
}

/** An element-wise op on truth values. Anything but zero is true. */
export function logical(op: string, operands: readonly TensorLike[], formula: TermFunction): Tensor {
  return evaluate(op, formula(...operands.map((operand) => truthOf(op, operand))), 'bool');
}

export function truthOf(op: string, operand: TensorLike): Term {
  return termOf(op, typeof operand === 'number' ? operand !== 0 : operand, 'bool');
}

/** An element-wise op on the bits of integers or bools. */
export function bitwise(op: string, operands: readonly TensorLike[], formula: TermFunction): Tensor {
  const dtype = commonDType(op, operands);
  if (isFloat(dtype)) throw new DTypeError(`${op}: expected integers or bools, not ${dtype}`);
  return arithmetic(op, operands, formula);
}

/** Throws for an op that has no meaning on bools. */
export function refuseBool(op: string, operands: readonly TensorLike[], instead: string): void {
  if (commonDType(op, operands) === 'bool')
    throw new DTypeError(`${op}: bools have no sign; use ${instead}, or cast them`);
}
