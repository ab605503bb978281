import { floatToHalf, halfToFloat, roundToEven } from '@tensorloom/core/backend';

/** All that generated code can call, besides JavaScript's own functions. */
export const RUNTIME = {
  floatToHalf,
  halfToFloat,
  roundToEven,
  clamp,
  compare,
  remainder,
  floorDiv,
  integerPower,
  erf,
  erfc,
};

function clamp(x: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, x));
}

/** NaN is the largest. */
function compare(a: number, b: number): number {
  return a < b ? -1 : a > b ? 1 : Number(Number.isNaN(a)) - Number(Number.isNaN(b));
}

/** Takes the divisor's sign, where `%` takes the dividend's. */
function remainder(a: number, b: number): number {
  const rest = a % b;
  return Math.sign(rest) === -Math.sign(b) ? rest + b : rest;
}

/** A float64 quotient of 32-bit numbers never rounds up to an integer that matters. Only the infinities need care. */
function floorDiv(a: number, b: number): number {
  if (b !== 0 && !Number.isFinite(a)) return Number.NaN;
  return Math.abs(b) === Infinity && a * b < 0 ? -1 : Math.floor(a / b);
}

function integerPower(base: number, exponent: number): number {
  if (exponent <= 0) return Math.trunc(base ** exponent);
  const ofSquare = integerPower(Math.imul(base, base), exponent >>> 1);
  return exponent & 1 ? Math.imul(ofSquare, base) : ofSquare;
}

function erf(x: number): number {
  return Math.abs(x) < 0.01 ? (2 / Math.sqrt(Math.PI)) * x * (1 - (x * x) / 3) : 1 - erfc(x);
}

/** The trapezoid rule on (x/π)·∫ exp(-x² - t²) / (x² + t²) dt, in steps of a half, less what its poles add. */
function erfc(x: number): number {
  if (x < 0.01) return x < 0 ? 2 - erfc(-x) : 1 - erf(x);
  if (x > 27) return 0;
  let sum = 1 / (2 * x * x);
  for (let t = 0.5; t < 5; t += 0.5) sum += Math.exp(-t * t) / (x * x + t * t);
  const poles = x < 2 * Math.PI ? 2 / Math.expm1(4 * Math.PI * x) : 0;
  return (x / Math.PI) * Math.exp(-x * x) * sum - poles;
}
