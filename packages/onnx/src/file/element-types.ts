import type { DType } from '@tensorloom/core';

/** The element types of ONNX that can be held: the number that files give each, its width there, and the dtype that holds it. */
const HELD = {
  float32: { code: 1, bits: 32, dtype: 'float32' },
  uint8: { code: 2, bits: 8, dtype: 'uint8' },
  int8: { code: 3, bits: 8, dtype: 'int32' },
  uint16: { code: 4, bits: 16, dtype: 'int32' },
  int16: { code: 5, bits: 16, dtype: 'int32' },
  int32: { code: 6, bits: 32, dtype: 'int32' },
  int64: { code: 7, bits: 64, dtype: 'int32' },
  bool: { code: 9, bits: 8, dtype: 'bool' },
  float16: { code: 10, bits: 16, dtype: 'float16' },
  float64: { code: 11, bits: 64, dtype: 'float64' },
  uint32: { code: 12, bits: 32, dtype: 'uint32' },
  uint64: { code: 13, bits: 64, dtype: 'uint32' },
  bfloat16: { code: 16, bits: 16, dtype: 'bfloat16' },
  uint4: { code: 21, bits: 4, dtype: 'uint8' },
  int4: { code: 22, bits: 4, dtype: 'int32' },
} as const;

const OTHERS: Readonly<Record<number, string | undefined>> = {
  8: 'string',
  14: 'complex64',
  15: 'complex128',
  17: 'float8e4m3fn',
  18: 'float8e4m3fnuz',
  19: 'float8e5m2',
  20: 'float8e5m2fnuz',
  23: 'float4e2m1',
  24: 'float8e8m0',
  25: 'uint2',
  26: 'int2',
};

/** The type of a value's elements as the file has it. A tensor holds it in the nearest dtype, such as int32 for int64. */
export type ElementType = DType | 'int4' | 'uint4' | 'int8' | 'int16' | 'uint16' | 'int64' | 'uint64';

const BY_CODE = /* @__PURE__ */ new Map<number, ElementType>(
  /* @__PURE__ */ Object.entries(HELD).map(([type, { code }]) => [code, type as ElementType]),
);

/** The type with this number, if it can be held. */
export function typeOfCode(code: number): ElementType | undefined {
  return BY_CODE.get(code);
}

/** What messages call the type with this number. */
export function nameOfCode(code: number): string {
  return typeOfCode(code) ?? OTHERS[code] ?? `type ${code}`;
}

/** The dtype of the tensors that hold `type`. */
export function dtypeOf(type: ElementType): DType {
  return HELD[type].dtype;
}

/** How many bits an element takes in a file. */
export function bitsOf(type: ElementType): number {
  return HELD[type].bits;
}

/** Something that a valid file may have, and this package cannot run. Loading gathers these into one `FormatError`. */
export class Unsupported extends Error {}
