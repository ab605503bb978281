import { repeat } from '../assembler/control.js';
import { type Doubles, type Floats, floats, type Ints, narrow, Uints } from '../assembler/numbers.js';
import { splitExponent } from './exponential.js';

/** With C's special cases. */
export function pow(base: Floats, exponent: Floats): Floats {
  const size = base.abs();
  const isEdge = size.equals(0).or(size.isFinite().and(exponent.isFinite()).not());
  const limit = floats(Infinity).when(floats(1).isLess(size).xor(exponent.isNegative()), 0);
  const magnitude = limit.when(isEdge, positivePower(size, exponent)).unless(size.equals(1), 1);

  const isWhole = exponent.round().equals(exponent);
  const half = exponent.mul(0.5);
  const isOdd = isWhole.andNot(half.round().equals(half));
  const isUndefined = base.isLess(0).and(base.isFinite()).andNot(isWhole).or(base.isNan()).or(exponent.isNan());
  const power = magnitude.timesSignOf(base.when(isOdd, 0)).or(isUndefined);
  return power.unless(exponent.equals(0).or(base.equals(1)), 1);
}

const LOG_SERIES = Array.from({ length: 7 }, (_, n) => (2 * Math.LOG2E) / (2 * n + 1));
const EXP_SERIES = [1, 1, 2, 6, 24, 120, 720, 5040, 40320, 362880].map((factorial, n) => Math.LN2 ** n / factorial);
/** Adding this leaves an integer in the lowest bits of a float64, biased as an exponent is. */
const DOUBLE_ROUNDER = 1.5 * 2 ** 52 + 1023;

/** In float64, since a power magnifies the error of its logarithm a hundredfold. What float32 can hold comes out exact. */
function positivePower(base: Floats, exponent: Floats): Floats {
  const split = splitExponent(base);
  const [mantissas, doublings, exponents] = [split.mantissa, split.exponent, exponent].map((part) => part.widen());
  const power = (mantissa: Doubles, half: number) => {
    const s = mantissa.sub(1).div(mantissa.add(1));
    const log2 = s.mulAdd(s.mul(s).polynomial(LOG_SERIES), doublings[half]);
    const scaled = log2.mul(exponents[half]).atLeast(-200).atMost(200);
    const whole = scaled.round();
    return scaled.sub(whole).polynomial(EXP_SERIES).mul(whole.add(DOUBLE_ROUNDER).shiftBy('i64x2.shl', 52));
  };
  return narrow(mantissas.map(power));
}

/** Wraps. To a negative power it is 0, unless the base is 1 or -1. */
export function integerPow(base: Ints, exponent: Ints): Ints {
  const [product, square, rest] = [base.filled(1).variable(), base.variable(), exponent.as(Uints).variable()];
  repeat(() => {
    product.set(product.unless(rest.and(1).equals(1), product.mul(square)));
    square.set(square.mul(square));
    rest.set(rest.shiftRight(1));
    return rest.any();
  });
  return product.unless(exponent.isLess(0).andNot(base.abs().equals(1)), 0);
}
