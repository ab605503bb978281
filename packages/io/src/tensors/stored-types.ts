import { type DType, FormatError } from '@tensorloom/core';
import {
  bfloatToFloat,
  FLOAT_DTYPES,
  halfToFloat,
  isFloat,
  type NarrowFloat,
  traitsOf,
} from '@tensorloom/core/toolkit';

/** A tensor as a file describes it. */
export interface StoredTensor {
  /** What messages call it. */
  readonly subject: string;
  /** The name that safetensors has for its type, such as `BF16`. */
  readonly type: string;
  readonly shape: readonly number[];
  readonly bigEndian?: boolean;
}

/** The stored type of each of our dtypes. */
export const TYPE_NAMES: Readonly<Record<DType, string>> = {
  float64: 'F64',
  float32: 'F32',
  float16: 'F16',
  bfloat16: 'BF16',
  int32: 'I32',
  uint32: 'U32',
  uint8: 'U8',
  bool: 'BOOL',
};

interface StoredType {
  /** What it becomes unless the caller asks otherwise. */
  readonly dtype: DType;
  readonly read: (data: DataView, index: number) => number;
}

const STORED_TYPES = new Map<string, StoredType>([
  ['F64', { dtype: 'float64', read: (data, i) => data.getFloat64(8 * i, true) }],
  ['F32', { dtype: 'float32', read: (data, i) => data.getFloat32(4 * i, true) }],
  ['F16', { dtype: 'float16', read: (data, i) => halfToFloat(data.getUint16(2 * i, true)) }],
  ['BF16', { dtype: 'float32', read: (data, i) => bfloatToFloat(data.getUint16(2 * i, true)) }],
  ['I64', { dtype: 'int32', read: (data, i) => Number(data.getBigInt64(8 * i, true)) }],
  ['I32', { dtype: 'int32', read: (data, i) => data.getInt32(4 * i, true) }],
  ['I16', { dtype: 'int32', read: (data, i) => data.getInt16(2 * i, true) }],
  ['I8', { dtype: 'int32', read: (data, i) => data.getInt8(i) }],
  ['U64', { dtype: 'uint32', read: (data, i) => Number(data.getBigUint64(8 * i, true)) }],
  ['U32', { dtype: 'uint32', read: (data, i) => data.getUint32(4 * i, true) }],
  ['U16', { dtype: 'uint32', read: (data, i) => data.getUint16(2 * i, true) }],
  ['U8', { dtype: 'uint8', read: (data, i) => data.getUint8(i) }],
  ['BOOL', { dtype: 'bool', read: (data, i) => Math.min(data.getUint8(i), 1) }],
]);

/** The least magnitude that would round to an infinity. */
const OVERFLOWS: Partial<Record<DType, number>> = {
  float16: 65520,
  bfloat16: 2 ** 128 - 2 ** 119,
  float32: 2 ** 128 - 2 ** 103,
};

/** Every type but BOOL has its width in its name, so those that we cannot read are measured too. NaN if unknown. */
export function bitsOf(type: string): number {
  return type === 'BOOL' ? 8 : Number(/^(?:BF|[FIUC])(\d+)/.exec(type)?.[1]);
}

/** How a device can convert stored floats. */
export interface Cast {
  /** The dtype whose bytes they are. */
  readonly from: DType;
  /** The least magnitude that does not fit, if they can be so large. */
  readonly overflow?: number;
}

/** Turns stored elements into those of a tensor of `dtype`. It has neither way if the bytes serve as they are. */
export interface Decoder {
  readonly dtype: DType;
  /** Writes elements to the start of `result`. `first` is the number of the first, for messages. */
  readonly decode?: (bytes: Uint8Array, result: Uint8Array<ArrayBuffer>, first: number) => void;
  readonly cast?: Cast;
}

/** Floats become `floatDType`, if it is given. */
export function decoderFor(tensor: StoredTensor, floatDType: DType | undefined): Decoder {
  const { subject, type, bigEndian } = tensor;
  const stored = STORED_TYPES.get(type);
  if (!stored) {
    const known = [...STORED_TYPES.keys()].join(', ');
    throw new FormatError(`${subject} has the dtype ${type}, which is not supported. These are: ${known}`);
  }
  const dtype = floatDType && isFloat(stored.dtype) ? floatDType : stored.dtype;
  // Any byte but zero is true in a file, and only 1 is on a device.
  if (TYPE_NAMES[dtype] === type && !bigEndian && dtype !== 'bool') return { dtype };

  const width = bitsOf(type) / 8;
  const [{ narrow, array }, exact] = [traitsOf(dtype), !isFloat(dtype)];
  const overflow = overflowOf(dtype);
  const from = FLOAT_DTYPES.find((each) => TYPE_NAMES[each] === type);
  const decode: Decoder['decode'] = (bytes, result, first) => {
    const { buffer, byteOffset, length } = bigEndian ? swapBytes(bytes, width) : bytes;
    const data = new DataView(buffer, byteOffset, length);
    const count = length / width;
    if (type === 'BF16' && dtype === 'float32') {
      return widenBfloats(data, new Uint32Array(result.buffer, result.byteOffset, count));
    }
    const values = new array(result.buffer, result.byteOffset, count);
    const done = type === 'BF16' && dtype === 'float16' ? bfloatsToHalves(data, values as Uint16Array) : 0;
    for (let i = done; i < count; i++) {
      const value = stored.read(data, i);
      values[i] = narrow ? narrow.toBits(value) : value;
      if (exact ? values[i] !== value : Math.abs(value) >= overflow && Number.isFinite(value)) {
        throw misfit(tensor, dtype, first + i, value);
      }
    }
  };
  if (!from || bigEndian) return { dtype, decode };
  return { dtype, decode, cast: { from, overflow: overflowOf(from) > overflow ? overflow : undefined } };
}

/** The error for an element that `dtype` cannot hold. */
export function misfit({ subject, type }: StoredTensor, dtype: DType, index: number, value: number): FormatError {
  const shown = Number.isSafeInteger(value) ? value : `about ${value.toPrecision(3)}`;
  const wider = type === 'BF16' ? 'a wider dtype, or as bfloat16' : 'a wider dtype';
  const remedy = isFloat(dtype) ? `. Load it with ${wider}` : '';
  return new FormatError(
    `${subject} is ${type}, and its element ${index}, ${shown}, does not fit in ${dtype}${remedy}`,
  );
}

function overflowOf(dtype: DType): number {
  return OVERFLOWS[dtype] ?? Number.POSITIVE_INFINITY;
}

// Most large models come as BF16, so on the host too its conversions have loops of their own.

function widenBfloats(data: DataView, words: Uint32Array): void {
  for (let i = 0; i < words.length; i++) words[i] = data.getUint16(2 * i, true) << 16;
}

/** The bits of the float16 for those of each bfloat16, or -1 if it does not fit. */
let halfTable: Int32Array | undefined;

/** Converts up to the first element that does not fit, and tells how many that were. */
function bfloatsToHalves(data: DataView, halves: Uint16Array): number {
  const { toBits } = traitsOf('float16').narrow as NarrowFloat;
  halfTable ??= new Int32Array(2 ** 16).map((_, bits) => {
    const value = bfloatToFloat(bits);
    return Math.abs(value) >= overflowOf('float16') && Number.isFinite(value) ? -1 : toBits(value);
  });
  const table = halfTable;
  for (let i = 0; i < halves.length; i++) {
    const bits = table[data.getUint16(2 * i, true)];
    if (bits < 0) return i;
    halves[i] = bits;
  }
  return halves.length;
}

/** Widths are powers of two, so flipping the low bits of an index mirrors it within its element. */
function swapBytes(bytes: Uint8Array, width: number): Uint8Array {
  const swapped = new Uint8Array(bytes.length);
  for (let i = 0; i < bytes.length; i++) swapped[i] = bytes[i ^ (width - 1)];
  return swapped;
}
