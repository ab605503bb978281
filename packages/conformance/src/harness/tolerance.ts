import { type DType, traitsOf } from '@tensorloom/core/backend';

// Every tolerance of the suite is in this file. An element passes if
//
//     |actual - expected| <= RELATIVE_ERROR[accuracy] * max(|expected|, magnitude)
//
// where a trial's `magnitude` says how large the things were that the result came from. Integers, bools, NaN and
// infinities must match exactly. The sign of zero never matters.

/** What an op promises. */
export type Accuracy = keyof typeof RELATIVE_ERROR;

/** By the type that is computed in, which for float16 and bfloat16 is float32. */
const RELATIVE_ERROR = {
  /** Moving, choosing, comparing, rounding and casting. */
  exact: { float32: 0, float64: 0 },
  /** Eight units in the last place: WebGPU allows 2.5 for a quotient and 4.5 for a root, and `rsqrt` is both. */
  arithmetic: { float32: 2 ** -20, float64: 2 ** -49 },
  /** The contract's own figure. */
  transcendental: { float32: 1e-5, float64: 1e-11 },
  /** Of the sum of the terms' sizes: 168 roundings in a row, all in one direction. A tree of any depth stays far below. */
  sum: { float32: 1e-5, float64: 1e-11 },
  /** Five transcendental steps or sums, as in softmax: two exponentials above the line, and two and a sum below it. */
  composite: { float32: 5e-5, float64: 5e-11 },
} as const;

interface FloatFormat {
  readonly smallest: number;
  readonly largest: number;
}

/** The range of the normal numbers. */
export const FLOAT_FORMATS = {
  float16: { smallest: 2 ** -14, largest: 65504 },
  bfloat16: { smallest: 2 ** -126, largest: (2 - 2 ** -7) * 2 ** 127 },
  float32: { smallest: 2 ** -126, largest: (2 - 2 ** -23) * 2 ** 127 },
  float64: { smallest: 2 ** -1022, largest: Number.MAX_VALUE },
} as const;

export function formatOf(dtype: DType): FloatFormat | undefined {
  return (FLOAT_FORMATS as Partial<Record<DType, FloatFormat>>)[dtype];
}

function relativeError(accuracy: Accuracy, dtype: DType): number {
  return RELATIVE_ERROR[accuracy][dtype === 'float64' ? dtype : 'float32'];
}

/** How far `actual` may be from a finite `expected`. */
export function allowance(dtype: DType, accuracy: Accuracy, magnitude: number, expected: number, actual: number) {
  const format = formatOf(dtype);
  if (!format) return 0;
  const size = Math.abs(expected);
  const computed = relativeError(accuracy, dtype) * (Number.isFinite(magnitude) ? Math.max(size, magnitude) : size);
  // Subnormals may flush to zero.
  if (actual === 0) return size < format.smallest + computed ? size : computed;
  if (accuracy === 'exact') return 0;
  // Two float32 results that differ at all may round to neighbours in a narrow float.
  const { narrow } = traitsOf(dtype);
  const lastPlace = narrow ? Math.max(size, format.smallest) * 2 ** (1 - narrow.precision) : 0;
  // A term that flushed on the way may be missing. What flushes in float32 is far below float16's last place.
  return computed + lastPlace + (dtype === 'float16' ? 0 : format.smallest);
}
