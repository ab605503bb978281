import { describe } from '../arguments.js';
import { DTypeError } from '../errors.js';

/** Every element type, in order of promotion. `float64` exists only on backends that list it. */
export const DTYPES = ['bool', 'uint8', 'int32', 'uint32', 'float16', 'float32', 'float64'] as const;

/** The type of a tensor's elements. */
export type DType = (typeof DTYPES)[number];

/** The types that kernels compute in. Narrower dtypes are widened as they are loaded. */
export type ScalarType = 'bool' | 'int32' | 'uint32' | 'float32' | 'float64';

const BYTES: Record<DType, number> = { bool: 1, uint8: 1, int32: 4, uint32: 4, float16: 2, float32: 4, float64: 8 };

const RANGES: Partial<Record<DType, readonly [number, number]>> = {
  bool: [0, 1],
  uint8: [0, 255],
  int32: [-0x80000000, 0x7fffffff],
  uint32: [0, 0xffffffff],
};

/** The bytes that one element takes in storage. */
export function bytesPerElement(dtype: DType): number {
  return BYTES[dtype];
}

/** The type that an element of `dtype` has once a kernel has loaded it. */
export function scalarTypeOf(dtype: DType): ScalarType {
  if (dtype === 'float16') return 'float32';
  return dtype === 'uint8' ? 'int32' : dtype;
}

/** The type that arithmetic on `dtype` runs in: bools count as integers. */
export function arithmeticTypeOf(dtype: DType): ScalarType {
  return dtype === 'bool' ? 'int32' : scalarTypeOf(dtype);
}

/** Whether `dtype` is one of the floating-point types. */
export function isFloat(dtype: DType): boolean {
  return dtype === 'float32' || dtype === 'float16' || dtype === 'float64';
}

/** The dtype of a result that may be fractional. */
export function floatDTypeOf(dtype: DType): DType {
  return isFloat(dtype) ? dtype : 'float32';
}

/** The dtype of a sum: counts of bools and bytes would overflow their own type. */
export function sumDTypeOf(dtype: DType): DType {
  return dtype === 'bool' || dtype === 'uint8' ? 'int32' : dtype;
}

export function checkDType(op: string, dtype: unknown): DType {
  if (DTYPES.includes(dtype as DType)) return dtype as DType;
  throw new DTypeError(`${op}: unknown dtype ${describe(dtype)}; the dtypes are ${DTYPES.join(', ')}`);
}

/** Throws unless `dtype` can hold `value`. Floats hold everything, by rounding. */
export function checkFits(op: string, value: number, dtype: DType): void {
  const range = RANGES[dtype];
  if (range && !(Number.isInteger(value) && value >= range[0] && value <= range[1])) {
    throw new DTypeError(
      `${op}: ${value} does not fit in ${dtype}, which holds the integers ${range[0]} to ${range[1]}`,
    );
  }
}

/** The dtype in which values of all the given dtypes meet. */
export function promote(op: string, dtypes: readonly DType[]): DType {
  const widest = dtypes.reduce((a, b) => (a !== b && DTYPES.indexOf(b) > DTYPES.indexOf(a) ? b : a));
  if (widest === 'uint32' && dtypes.includes('int32')) {
    throw new DTypeError(`${op}: int32 and uint32 have no common dtype; cast one of them`);
  }
  return widest;
}
