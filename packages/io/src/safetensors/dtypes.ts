import { bytesPerElement, type DType, FormatError } from '@tensorloom/core';
import { floatToHalf, halfToFloat } from '@tensorloom/core/backend';
import { allocateBytes } from '../byte-stream.js';
import type { Entry } from './header.js';

/** The format's name for each of our dtypes. */
export const TYPE_NAMES: Readonly<Record<DType, string>> = {
  float64: 'F64',
  float32: 'F32',
  float16: 'F16',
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
function widenBfloats(data: DataView, result: Uint8Array<ArrayBuffer>): Uint8Array {
  const words = new Uint32Array(result.buffer);
  for (let i = 0; i < words.length; i++) words[i] = data.getUint16(2 * i, true) << 16;
  return result;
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
  int32: Int32Array,
  uint32: Uint32Array,
  uint8: Uint8Array,
  bool: Uint8Array,
};

export function isFloat(dtype: string): boolean {
  return dtype === 'float16' || dtype === 'float32' || dtype === 'float64';
}

/** Turns one entry's bytes into those of a tensor of `dtype`. */
export interface Decoder {
  readonly dtype: DType;
  decode(bytes: Uint8Array): Uint8Array;
}

/**
 * Floats become `floatDType`, if it is given. They are converted here on the host: a cast on the device would need
 * room for both forms, and a tensor may be larger than a GPU lets one kernel see.
 */
export function decoderFor({ name, type, shape }: Entry, floatDType: DType | undefined, file: string): Decoder {
  const subject = `Tensor "${name}" in ${file}`;
  const stored = STORED_TYPES.get(type);
  if (!stored) {
    const known = [...STORED_TYPES.keys()].join(', ');
    throw new FormatError(`${subject} has the dtype ${type}, which is not supported. These are: ${known}`);
  }
  const dtype = floatDType && isFloat(stored.dtype) ? floatDType : stored.dtype;
  // Kernels count on a bool being 0 or 1, and a file may hold any byte.
  if (TYPE_NAMES[dtype] === type && dtype !== 'bool') return { dtype, decode: (bytes) => bytes };

  const decode = (bytes: Uint8Array) => {
    const size = shape.reduce((product, n) => product * n, 1);
    const data = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const result = allocateBytes(size * bytesPerElement(dtype), subject);
    if (type === 'BF16' && dtype === 'float32') return widenBfloats(data, result);
    const values = new ARRAYS[dtype](result.buffer);
    const [toHalf, exact] = [dtype === 'float16', !isFloat(dtype)];
    for (let i = 0; i < size; i++) {
      const value = stored.read(data, i);
      values[i] = toHalf ? floatToHalf(value) : value;
      if (exact && values[i] !== value) {
        throw new FormatError(`${subject} is ${type}, and its element ${i}, ${value}, does not fit in ${dtype}`);
      }
    }
    return result;
  };
  return { dtype, decode };
}
