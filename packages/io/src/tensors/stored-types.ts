import { type DType, FormatError } from '@tensorloom/core';
import { halfToFloat, isFloat, traitsOf } from '@tensorloom/core/toolkit';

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

const word = new DataView(new ArrayBuffer(4));

function bfloatToFloat(bits: number): number {
  word.setUint32(0, bits << 16);
  return word.getFloat32(0);
}

/** Most large models come as BF16, which is the upper half of a float32 and so needs no arithmetic. */
function widenBfloats(data: DataView, result: ArrayBuffer, first: number): void {
  const words = new Uint32Array(result, 4 * first, data.byteLength / 2);
  for (let i = 0; i < words.length; i++) words[i] = data.getUint16(2 * i, true) << 16;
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

const ARRAYS = {
  float64: Float64Array,
  float32: Float32Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  uint8: Uint8Array,
  bool: Uint8Array,
};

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

/** Turns stored elements into those of a tensor of `dtype`. */
export interface Decoder {
  readonly dtype: DType;
  /** Writes a run of elements to `result`, from its element `first` on. Absent if the bytes serve as they are. */
  readonly decode?: (bytes: Uint8Array, result: ArrayBuffer, first: number) => void;
}

/**
 * Floats become `floatDType`, if it is given. They are converted here on the host: a cast on the device would need
 * room for both forms, and a tensor may be larger than a GPU lets one kernel see.
 */
export function decoderFor({ subject, type, bigEndian }: StoredTensor, floatDType: DType | undefined): Decoder {
  const stored = STORED_TYPES.get(type);
  if (!stored) {
    const known = [...STORED_TYPES.keys()].join(', ');
    throw new FormatError(`${subject} has the dtype ${type}, which is not supported. These are: ${known}`);
  }
  const dtype = floatDType && isFloat(stored.dtype) ? floatDType : stored.dtype;
  if (TYPE_NAMES[dtype] === type && !bigEndian) return { dtype };

  const width = bitsOf(type) / 8;
  const [{ narrow }, exact] = [traitsOf(dtype), !isFloat(dtype)];
  const overflow = OVERFLOWS[dtype] ?? Number.POSITIVE_INFINITY;
  const decode = (bytes: Uint8Array, result: ArrayBuffer, first: number) => {
    const { buffer, byteOffset, length } = bigEndian ? swapBytes(bytes, width) : bytes;
    const data = new DataView(buffer, byteOffset, length);
    if (type === 'BF16' && dtype === 'float32') return widenBfloats(data, result, first);
    const values = new ARRAYS[dtype](result, first * ARRAYS[dtype].BYTES_PER_ELEMENT, length / width);
    for (let i = 0; i < values.length; i++) {
      const value = stored.read(data, i);
      values[i] = narrow ? narrow.toBits(value) : value;
      if (exact ? values[i] !== value : Math.abs(value) >= overflow && Number.isFinite(value)) {
        const shown = Number.isSafeInteger(value) ? value : `about ${value.toPrecision(3)}`;
        const remedy = exact ? '' : '. Load it with a wider dtype';
        throw new FormatError(
          `${subject} is ${type}, and its element ${first + i}, ${shown}, does not fit in ${dtype}${remedy}`,
        );
      }
    }
  };
  return { dtype, decode };
}

/** Widths are powers of two, so flipping the low bits of an index mirrors it within its element. */
function swapBytes(bytes: Uint8Array, width: number): Uint8Array {
  const swapped = new Uint8Array(bytes.length);
  for (let i = 0; i < bytes.length; i++) swapped[i] = bytes[i ^ (width - 1)];
  return swapped;
}
