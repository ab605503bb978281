import { isFloat, scalarTypeOf } from '../data/dtype.js';
import { DTypeError } from '../data/errors.js';
import type { Term } from '../kernel/formula/term.js';
import type { Tensor } from '../tensor/tensor.js';
import { evaluate } from './evaluate.js';
import {
  arithmetic,
  bitwise,
  commonDType,
  fractional,
  logical,
  predicate,
  refuseBool,
  type TensorLike,
  termOf,
  truthOf,
  widening,
} from './operands.js';

/** a + b. */
export function add(a: TensorLike, b: TensorLike): Tensor {
  return arithmetic('add', [a, b], (a, b) => a.add(b));
}

/** a - b. */
export function sub(a: TensorLike, b: TensorLike): Tensor {
  refuseBool('sub', [a, b], 'logicalXor');
  return arithmetic('sub', [a, b], (a, b) => a.sub(b));
}

/** a · b. */
export function mul(a: TensorLike, b: TensorLike): Tensor {
  return arithmetic('mul', [a, b], (a, b) => a.mul(b));
}

/** a / b. Integers give float32. */
export function div(a: TensorLike, b: TensorLike): Tensor {
  return fractional('div', [a, b], (a, b) => a.div(b));
}

/** a to the power b, as in C. An integer to a negative power is 0, unless it is 1 or -1. */
export function pow(a: TensorLike, b: TensorLike): Tensor {
  return widening(arithmetic, 'pow', [a, b], (a, b) => a.apply('pow', b));
}

/** The smaller of a and b, or NaN if either is. */
export function minimum(a: TensorLike, b: TensorLike): Tensor {
  return arithmetic('minimum', [a, b], (a, b) => a.apply('minimum', b));
}

/** The larger of a and b, or NaN if either is. */
export function maximum(a: TensorLike, b: TensorLike): Tensor {
  return arithmetic('maximum', [a, b], (a, b) => a.apply('maximum', b));
}

/** a / b rounded down, as in Python. By integer zero it gives 0. */
export function floorDiv(a: TensorLike, b: TensorLike): Tensor {
  return arithmetic('floorDiv', [a, b], (a, b) => a.apply('floorDiv', b));
}

/** What `floorDiv` leaves over, with the sign of b. By integer zero it gives 0. */
export function remainder(a: TensorLike, b: TensorLike): Tensor {
  return arithmetic('remainder', [a, b], (a, b) => a.apply('remainder', b));
}

/** The angle of the point (b, a), from -π to π. */
export function atan2(a: TensorLike, b: TensorLike): Tensor {
  return fractional('atan2', [a, b], (a, b) => a.apply('atan2', b));
}

/** a = b. NaN equals nothing. */
export function equal(a: TensorLike, b: TensorLike): Tensor {
  return predicate('equal', [a, b], (a, b) => a.equal(b));
}

/** a ≠ b. */
export function notEqual(a: TensorLike, b: TensorLike): Tensor {
  return predicate('notEqual', [a, b], (a, b) => a.equal(b).not());
}

/** a < b. */
export function less(a: TensorLike, b: TensorLike): Tensor {
  return predicate('less', [a, b], (a, b) => a.less(b));
}

/** a ≤ b. */
export function lessEqual(a: TensorLike, b: TensorLike): Tensor {
  return predicate('lessEqual', [a, b], (a, b) => a.lessEqual(b));
}

/** a > b. */
export function greater(a: TensorLike, b: TensorLike): Tensor {
  return predicate('greater', [a, b], (a, b) => a.greater(b));
}

/** a ≥ b. */
export function greaterEqual(a: TensorLike, b: TensorLike): Tensor {
  return predicate('greaterEqual', [a, b], (a, b) => a.greaterEqual(b));
}

/** Whether neither is zero. */
export function logicalAnd(a: TensorLike, b: TensorLike): Tensor {
  return logical('logicalAnd', [a, b], (a, b) => a.and(b));
}

/** Whether either is not zero. */
export function logicalOr(a: TensorLike, b: TensorLike): Tensor {
  return logical('logicalOr', [a, b], (a, b) => a.or(b));
}

/** Whether exactly one is not zero. */
export function logicalXor(a: TensorLike, b: TensorLike): Tensor {
  return logical('logicalXor', [a, b], (a, b) => a.apply('xor', b));
}

/** The bits that both have. */
export function bitwiseAnd(a: TensorLike, b: TensorLike): Tensor {
  return bitwise('bitwiseAnd', [a, b], (a, b) => a.and(b));
}

/** The bits that either has. */
export function bitwiseOr(a: TensorLike, b: TensorLike): Tensor {
  return bitwise('bitwiseOr', [a, b], (a, b) => a.or(b));
}

/** The bits that exactly one has. */
export function bitwiseXor(a: TensorLike, b: TensorLike): Tensor {
  return bitwise('bitwiseXor', [a, b], (a, b) => a.apply('xor', b));
}

/** Shifts a left by b bits. A count outside 0 to 31 shifts everything out. */
export function shiftLeft(a: TensorLike, b: TensorLike): Tensor {
  return bitwise('shiftLeft', [a, b], (a, b) => a.apply('shiftLeft', b).when(isShiftCount(b), 0));
}

/** Shifts a right by b bits, keeping its sign. A count outside 0 to 31 shifts everything out. */
export function shiftRight(a: TensorLike, b: TensorLike): Tensor {
  return bitwise('shiftRight', [a, b], (a, b) =>
    a.apply('shiftRight', b).when(isShiftCount(b), a.apply('shiftRight', 31).apply('shiftRight', 1)),
  );
}

/** a where the bool condition is true, and b elsewhere. */
export function where(condition: Tensor | boolean, a: TensorLike, b: TensorLike): Tensor {
  const given = commonDType('where', [condition]);
  if (given !== 'bool') {
    throw new DTypeError(
      `where: the condition must be bool, not ${given}. It comes first, as in where(condition, a, b) and ` +
        'condition.where(a, b). To test for values that are not zero, use notEqual(0).',
    );
  }
  const dtype = commonDType('where', [a, b]);
  const type = scalarTypeOf(dtype);
  return evaluate('where', termOf('where', a, type).when(truthOf('where', condition), termOf('where', b, type)), dtype);
}

/** Limits x to the range from `low` to `high`. Either may be `null`, for no bound. */
export function clamp(x: TensorLike, low: TensorLike | null = null, high: TensorLike | null = null): Tensor {
  const operands = [x, low, high].filter((operand) => operand !== null);
  return arithmetic('clamp', operands, (x, ...bounds) => {
    const raised = low === null ? x : bounded(x, x.less(bounds[0]), bounds[0]);
    const top = bounds[bounds.length - 1];
    return high === null ? raised : bounded(raised, raised.greater(top), top);
  });
}

/** Unlike in `minimum` and `maximum`, the whole gradient goes to x when it lies on the bound. */
function bounded(x: Term, isBeyond: Term, bound: Term): Term {
  return x.unless(isFloat(x.type) ? isBeyond.or(bound.isNan()) : isBeyond, bound);
}

function isShiftCount(count: Term): Term {
  return count.greaterEqual(0).and(count.less(32));
}
