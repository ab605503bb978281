import { type DType, isFloat } from '@tensorloom/core/backend';
import type { Random } from './random.js';
import { FLOAT_FORMATS, formatOf } from './tolerance.js';

/** Gives the element at a row-major index. */
export type Sampler = (random: Random, index: number) => number;

export const FLOATS = ['float16', 'bfloat16', 'float32', 'float64'] as const;

/** Backends tend to have other kernels for float16. */
export const KERNEL_FLOATS = ['float32', 'float16'] as const;

const INTEGER_RANGES: Partial<Record<DType, readonly [number, number]>> = {
  bool: [0, 1],
  uint8: [0, 255],
  int32: [-(2 ** 31), 2 ** 31 - 1],
  uint32: [0, 2 ** 32 - 1],
};

export function uniform(low: number, high: number): Sampler {
  return (random) => low + random() * (high - low);
}

/** Both ends are included. */
export function integers(low: number, high: number): Sampler {
  return (random) => low + Math.floor(random() * (high - low + 1));
}

/** As many values in each power of two as in any other. */
export function logUniform(low: number, high: number): Sampler {
  return (random) => low * (high / low) ** random();
}

export function eitherSign(sampler: Sampler): Sampler {
  return (random, index) => (random() < 0.5 ? -1 : 1) * sampler(random, index);
}

export function oneOf(values: readonly number[]): Sampler {
  return (random) => values[Math.floor(random() * values.length)];
}

export function mixture(...samplers: Sampler[]): Sampler {
  return (random, index) => samplers[Math.floor(random() * samplers.length)](random, index);
}

export function startingWith(values: readonly number[], rest: Sampler): Sampler {
  return (random, index) => values[index] ?? rest(random, index);
}

/** Whole numbers up to `limit` in size, as far as the dtype has them. Their sums are exact in any order. */
export function small(dtype: DType, limit = 4): Sampler {
  const [low, high] = INTEGER_RANGES[dtype] ?? [-limit, limit];
  return integers(Math.max(low, -limit), Math.min(high, limit));
}

/** Floats that use every digit, or integers both small and from the whole range. */
export function typical(dtype: DType): Sampler {
  const range = INTEGER_RANGES[dtype];
  return range ? mixture(small(dtype, 40), integers(...range)) : uniform(-4, 4);
}

/** Every normal float of either sign. float64 keeps to float32's range, which is what the contract speaks of. */
export function anyFloat(dtype: DType): Sampler {
  const { smallest, largest } = FLOAT_FORMATS[dtype === 'float16' || dtype === 'bfloat16' ? dtype : 'float32'];
  return eitherSign(logUniform(smallest, largest));
}

/** The values at which rules change. There is no subnormal among them, since a backend may take it for zero. */
export function specials(dtype: DType): number[] {
  if (isFloat(dtype)) return [0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 2.5, -1.5, Infinity, -Infinity, Number.NaN];
  const [low, high] = INTEGER_RANGES[dtype] ?? [0, 0];
  const edges = [0, 1, -1, 2, -2, 3, -7, 31, 32, 33, 128, 2 ** 16, 2 ** 24 + 1, 2 ** 31, low, low + 1, high - 1, high];
  return [...new Set(edges)].filter((value) => value >= low && value <= high);
}

/** The smallest and largest normal floats, of either sign. */
export function extremes(dtype: DType): number[] {
  const { smallest, largest } = formatOf(dtype) ?? FLOAT_FORMATS.float32;
  return [smallest, -smallest, largest, -largest];
}

/** Two lists that hold every pair of `values` between them. */
export function allPairs(values: readonly number[]): [number[], number[]] {
  return [values.flatMap((value) => values.map(() => value)), values.flatMap(() => values)];
}

/** Each edge, with the lengths just below and above it. */
export function around(...edges: number[]): number[] {
  return [...new Set(edges.flatMap((edge) => [edge - 1, edge, edge + 1]))];
}
