import { checkDType, type DType, isFloat, isNarrowFloat } from '../data/dtype.js';
import { signOf } from '../kernel/formula/derivative.js';
import { load, type Term } from '../kernel/formula/term.js';
import { checkTensor, Tensor } from '../tensor/tensor.js';
import { activeTrace } from '../tensor/tracing.js';
import { evaluate } from './evaluate.js';
import {
  arithmetic,
  convert,
  fractional,
  logical,
  predicate,
  refuseBool,
  type TensorLike,
  widening,
} from './operands.js';

/** -x. */
export function neg(x: TensorLike): Tensor {
  refuseBool('neg', [x], 'logicalNot');
  return arithmetic('neg', [x], (x) => x.neg());
}

/** The absolute value. */
export function abs(x: TensorLike): Tensor {
  return arithmetic('abs', [x], (x) => x.abs());
}

/** -1, 0 or 1. The sign of NaN is 0. */
export function sign(x: TensorLike): Tensor {
  return arithmetic('sign', [x], (x) => signOf(x));
}

/** x · x. */
export function square(x: TensorLike): Tensor {
  return widening(arithmetic, 'square', [x], (x) => x.square());
}

/** The square root. */
export function sqrt(x: TensorLike): Tensor {
  return fractional('sqrt', [x], (x) => x.sqrt());
}

/** 1 / √x. */
export function rsqrt(x: TensorLike): Tensor {
  return widening(fractional, 'rsqrt', [x], (x) => x.sqrt().reciprocal());
}

/** 1 / x. */
export function reciprocal(x: TensorLike): Tensor {
  return widening(fractional, 'reciprocal', [x], (x) => x.reciprocal());
}

/** e to the power x. */
export function exp(x: TensorLike): Tensor {
  return widening(fractional, 'exp', [x], (x) => x.exp());
}

/** exp(x) - 1, accurate near zero. */
export function expm1(x: TensorLike): Tensor {
  return widening(fractional, 'expm1', [x], (x) => x.apply('expm1'));
}

/** The natural logarithm. */
export function log(x: TensorLike): Tensor {
  return widening(fractional, 'log', [x], (x) => x.log());
}

/** log(1 + x), accurate near zero. */
export function log1p(x: TensorLike): Tensor {
  return widening(fractional, 'log1p', [x], (x) => x.apply('log1p'));
}

/** The logarithm to base 2. It is exact for powers of two. */
export function log2(x: TensorLike): Tensor {
  return widening(fractional, 'log2', [x], (x) => x.apply('log2'));
}

/** The sine of an angle in radians. */
export function sin(x: TensorLike): Tensor {
  return fractional('sin', [x], (x) => x.apply('sin'));
}

/** The cosine of an angle in radians. */
export function cos(x: TensorLike): Tensor {
  return fractional('cos', [x], (x) => x.apply('cos'));
}

/** The tangent of an angle in radians. */
export function tan(x: TensorLike): Tensor {
  return widening(fractional, 'tan', [x], (x) => x.apply('sin').div(x.apply('cos')));
}

/** The hyperbolic tangent. */
export function tanh(x: TensorLike): Tensor {
  return fractional('tanh', [x], (x) => x.apply('tanh'));
}

/** The error function. */
export function erf(x: TensorLike): Tensor {
  return fractional('erf', [x], (x) => x.apply('erf'));
}

/** Rounds down. */
export function floor(x: TensorLike): Tensor {
  return rounding('floor', x, (x) => x.apply('floor'));
}

/** Rounds up. */
export function ceil(x: TensorLike): Tensor {
  return rounding('ceil', x, (x) => x.like(0).sub(x.neg().apply('floor')));
}

/** Rounds to the nearest integer, ties to even. */
export function round(x: TensorLike): Tensor {
  return rounding('round', x, (x) => x.apply('round'));
}

/** Rounds toward zero. */
export function trunc(x: TensorLike): Tensor {
  return rounding('trunc', x, (x) => x.unless(x.less(0), x.like(0).sub(x.neg().apply('floor'))).apply('floor'));
}

/** Whether each element is NaN. */
export function isNan(x: TensorLike): Tensor {
  return predicate('isNan', [x], (x) => (isFloat(x.type) ? x.isNan() : always(x, false)));
}

/** Whether each element is infinite. */
export function isInf(x: TensorLike): Tensor {
  return predicate('isInf', [x], (x) => (isFloat(x.type) ? x.abs().equal(Infinity) : always(x, false)));
}

/** Whether each element is neither NaN nor infinite. */
// biome-ignore lint/suspicious/noShadowRestrictedNames: it is named as in every array library
export function isFinite(x: TensorLike): Tensor {
  return predicate('isFinite', [x], (x) => (isFloat(x.type) ? x.isFinite() : always(x, true)));
}

/** Whether each element is zero. */
export function logicalNot(x: TensorLike): Tensor {
  return logical('logicalNot', [x], (x) => x.not());
}

/** Converts to another dtype. To an integer it truncates, saturates, and takes NaN to 0. */
export function cast(x: Tensor, dtype: DType): Tensor {
  const { value } = checkTensor('cast', x);
  if (checkDType('cast', dtype) !== x.dtype) return evaluate('cast', convert(load(value), dtype), dtype);
  // Fusion may skip the rounding of a narrow float result, but not one that the user asks for.
  if (isNarrowFloat(dtype)) activeTrace()?.rounded.add(value.storage);
  return new Tensor(value);
}

/** Integers are round already. */
function rounding(op: string, x: TensorLike, formula: (x: Term) => Term): Tensor {
  return arithmetic(op, [x], (x) => (isFloat(x.type) ? formula(x) : x));
}

/** The same answer for every element of the integers x. */
function always(x: Term, answer: boolean): Term {
  return answer ? x.equal(x) : x.less(x);
}
