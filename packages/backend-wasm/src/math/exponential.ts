import { asFloats, type Floats, ints } from '../assembler/numbers.js';

// The exponential, the logarithms, and what is built on them.

/** Adding this leaves the nearest integer in the lowest bits of a float, biased as an exponent is. */
const FLOAT_ROUNDER = 1.5 * 2 ** 23 + 127;

/** A minimax fit of exp(r) for r within ±ln 2 / 2, good to 1e-7. */
const EXP_FIT = [1, 1, 0.499992288, 0.166671163, 0.0418905501, 0.00831247769];

/** exp(r · unit), in pairs of terms that do not wait for each other. */
function expNearZero(r: Floats, unit: number): Floats {
  const pair = (first: number) => r.mulAdd(EXP_FIT[first + 1] * unit ** (first + 1), EXP_FIT[first] * unit ** first);
  const square = r.mul(r);
  return pair(4).mulAdd(square, pair(2)).mulAdd(square, pair(0));
}

/** x = n · ln 2 + r. Gives exp(r), and bits that end in n + 127. */
function splitExponential(x: Floats) {
  const rounded = x.mulAdd(Math.LOG2E, FLOAT_ROUNDER);
  const doublings = rounded.sub(FLOAT_ROUNDER);
  // ln 2 in two parts, the first so short that its product is exact.
  const r = doublings.mulAdd(2.1219444e-4, doublings.mulAdd(-0.693359375, x));
  return { fraction: expNearZero(r, 1), biased: rounded.bits };
}

export function exp(x: Floats): Floats {
  // Subnormal results are flushed, since processors are slow to make them.
  const isTiny = x.isLess(-126 * Math.LN2);
  const { fraction, biased } = splitExponential(x.unless(isTiny, 0).atMost(89));
  // In two steps, since one float cannot hold every power of two that a result may have.
  const doublings = biased.sub(x.filled(FLOAT_ROUNDER).bits);
  const half = doublings.shiftRight(1);
  const [first, second] = [half, doublings.sub(half)].map((part) => asFloats(part.add(127).shiftLeft(23)));
  return fraction.mul(first).mul(second).unless(isTiny, 0);
}

/** `exp` for x of at most 0. What would be subnormal is zero. */
function expOfNegative(x: Floats): Floats {
  const { fraction, biased } = splitExponential(x.atLeast(-88));
  return fraction.mul(asFloats(biased.shiftLeft(23)));
}

/** As `expOfNegative`, for a score less its max. It rounds the exponent once more, just as that subtraction has. */
export function expWeight(x: Floats): Floats {
  const doublings = x.mul(Math.LOG2E).atLeast(-127);
  const rounded = doublings.add(FLOAT_ROUNDER);
  return expNearZero(doublings.sub(rounded.sub(FLOAT_ROUNDER)), Math.LN2).mul(asFloats(rounded.bits.shiftLeft(23)));
}

export function expm1(x: Floats): Floats {
  return expm1NearZero(x).when(x.abs().isLess(0.25), exp(x).sub(1));
}

function expm1NearZero(x: Floats): Floats {
  return x.mul(x.polynomial([1, 1 / 2, 1 / 6, 1 / 24, 1 / 120, 1 / 720]));
}

export function tanh(x: Floats): Floats {
  // With d = exp(-2|x|) - 1, tanh |x| is -d / (d + 2).
  const doubled = x.abs().mul(-2);
  const drop = expOfNegative(doubled).sub(1).unless(doubled.filled(-0.25).isLess(doubled), expm1NearZero(doubled));
  return drop.div(drop.add(2)).abs().timesSignOf(x);
}

/** For a positive x = m · 2^e, with m between the roots of a half and of 2. */
export function splitExponent(x: Floats): { mantissa: Floats; exponent: Floats } {
  const isSubnormal = x.isLess(2 ** -126);
  const { bits } = x.mul(2 ** 24).when(isSubnormal, x);
  const exponent = bits.sub(x.filled(Math.SQRT1_2).bits).shiftRight(23);
  return {
    mantissa: asFloats(bits.sub(exponent.shiftLeft(23))),
    exponent: exponent.sub(ints(24).when(isSubnormal, 0)).toFloats(),
  };
}

/** ln((1 + s) / (1 - s)), for s within ±0.18. */
function logRatio(s: Floats): Floats {
  return s.mul(s.mul(s).polynomial([2, 2 / 3, 2 / 5, 2 / 7, 2 / 9]));
}

/** The weights are the logarithms of 2 and of e in the wanted base. */
function logarithm(x: Floats, ofTwo: number, ofE: number): Floats {
  const { mantissa, exponent } = splitExponent(x);
  const value = exponent.mulAdd(ofTwo, logRatio(mantissa.sub(1).div(mantissa.add(1))).mul(ofE));
  return value.when(x.isFinite(), x).unless(x.equals(0), -Infinity).or(x.isLess(0));
}

export const log = (x: Floats) => logarithm(x, Math.LN2, 1);
export const log2 = (x: Floats) => logarithm(x, 1, Math.LOG2E);

export function log1p(x: Floats): Floats {
  const size = x.abs();
  const nearZero = logRatio(x.div(x.add(2))).unless(size.isLess(2 ** -25), x);
  return nearZero.when(size.isLess(0.25), log(x.add(1)));
}

/** For x of at least 0. The polynomial is a least-squares fit of erfc(x) · exp(x²) / t, good to 5e-8. */
function erfcTail(x: Floats): Floats {
  const t = x.filled(2).div(x.add(2));
  const fit = t
    .sub(0.5)
    .polynomial([
      0.510791372, 0.687160841, 0.558939131, 0.145749596, -0.171870809, -0.103145842, 0.0954723788, 0.0490296434,
      -0.0601323999,
    ]);
  return t.mul(fit).mul(expOfNegative(x.mul(x).neg()));
}

export function erf(x: Floats): Floats {
  const series = [1, -1 / 3, 1 / 10, -1 / 42, 1 / 216, -1 / 1320].map((term) => (term * 2) / Math.sqrt(Math.PI));
  const farOut = x.filled(1).sub(erfcTail(x.abs())).timesSignOf(x);
  return x.mul(x.mul(x).polynomial(series)).when(x.abs().isLess(0.5), farOut);
}

export function erfc(x: Floats): Floats {
  const tail = erfcTail(x.abs());
  return tail.timesSignOf(x).add(x.filled(2).when(x.isNegative(), 0));
}
