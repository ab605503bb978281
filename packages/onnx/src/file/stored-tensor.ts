import { type Device, DTypeError, fromBytes, type Shape, type Tensor } from '@tensorloom/core';
import { bfloatToFloat, halfToFloat, sizeOf } from '@tensorloom/core/toolkit';
import { bitsOf, dtypeOf, type ElementType } from './element-types.js';

/** A tensor as a file has it. */
export interface StoredTensor {
  readonly name: string;
  readonly type: ElementType;
  readonly shape: Shape;
  /** Little-endian and row-major. Those of external data are empty until its file has been read. */
  bytes: Uint8Array;
}

const INT32_MAX = 2 ** 31 - 1;
const INT32_MIN = -(2 ** 31);

/**
 * Exporters write "no bound" as the largest or least int64, half of it, or a neighbour of those. A number in between, such as
 * the multiplier of a hash, is meant as it is.
 */
const isSentinel = (value: number) => [2 ** 62, 2 ** 63].some((end) => Math.abs(Math.abs(value) - end) <= INT32_MAX);

const int64At = (view: DataView, i: number) => view.getInt32(8 * i + 4, true) * 2 ** 32 + view.getUint32(8 * i, true);

/** Whether one of its values only stands for "no bound" once it is held. */
export function hasSentinel({ type, bytes }: StoredTensor): boolean {
  if (type !== 'int64') return false;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  for (let i = 0; i < bytes.length / 8; i++) if (isSentinel(int64At(view, i))) return true;
  return false;
}

/** An int64 as int32 holds it: a sentinel becomes the largest or least int32, and any other that does not fit is an error. */
export function narrowInt64(value: number, subject: string): number {
  if (value >= INT32_MIN && value <= INT32_MAX) return value;
  if (isSentinel(value)) return value > 0 ? INT32_MAX : INT32_MIN;
  throw new DTypeError(`${subject} has the value ${value}, which does not fit in the int32 that holds an int64`);
}

function readerOf({ name, type, bytes }: StoredTensor): (index: number) => number {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const subject = `The tensor ${JSON.stringify(name)}`;
  const nibble = (i: number) => (bytes[i >>> 1] >> (4 * (i & 1))) & 15;
  const readers: Record<ElementType, (index: number) => number> = {
    bool: (i) => Number(bytes[i] !== 0),
    uint4: nibble,
    int4: (i) => (nibble(i) << 28) >> 28,
    uint8: (i) => bytes[i],
    int8: (i) => view.getInt8(i),
    uint16: (i) => view.getUint16(2 * i, true),
    int16: (i) => view.getInt16(2 * i, true),
    uint32: (i) => view.getUint32(4 * i, true),
    int32: (i) => view.getInt32(4 * i, true),
    int64: (i) => narrowInt64(int64At(view, i), subject),
    uint64(i) {
      if (view.getUint32(8 * i + 4, true) === 0) return view.getUint32(8 * i, true);
      const value = view.getBigUint64(8 * i, true);
      throw new DTypeError(`${subject} has the value ${value}, which does not fit in the uint32 that holds a uint64`);
    },
    float16: (i) => halfToFloat(view.getUint16(2 * i, true)),
    bfloat16: (i) => bfloatToFloat(view.getUint16(2 * i, true)),
    float32: (i) => view.getFloat32(4 * i, true),
    float64: (i) => view.getFloat64(8 * i, true),
  };
  return readers[type];
}

/** The values of a small tensor, in row-major order. */
export function numbersOf(stored: StoredTensor): number[] {
  const read = readerOf(stored);
  return Array.from({ length: sizeOf(stored.shape) }, (_, i) => read(i));
}

/** Copies a stored tensor to a device, in the dtype that holds its type. */
export function toTensor(stored: StoredTensor, device: Device): Tensor {
  const { type, shape, bytes } = stored;
  const dtype = dtypeOf(type);
  if (dtype === type) return fromBytes(bytes, { shape, dtype, device });
  const read = readerOf(stored);
  const values = new (dtype === 'uint8' ? Uint8Array : Int32Array)(sizeOf(shape));
  for (let i = 0; i < values.length; i++) values[i] = read(i);
  return fromBytes(new Uint8Array(values.buffer), { shape, dtype, device });
}

/** How many bytes a file needs for a tensor. */
export function byteLengthOf({ type, shape }: Pick<StoredTensor, 'type' | 'shape'>): number {
  return Math.ceil((sizeOf(shape) * bitsOf(type)) / 8);
}

/** A tensor of up to this many bytes stays on the host for as long as its graph. */
export const MAX_KEPT_BYTES = 4096;

/** Gives a tensor its bytes. A small one gets a copy, as a view would keep the whole file in memory. */
export function fill(stored: StoredTensor, bytes: Uint8Array): void {
  stored.bytes = bytes.length <= MAX_KEPT_BYTES ? new Uint8Array(bytes) : bytes;
}

/** Stores numbers as float32 or int64. */
export function storeNumbers(
  name: string,
  type: 'float32' | 'int64',
  values: number | readonly number[],
): StoredTensor {
  const list = typeof values === 'number' ? [values] : values;
  const { buffer } = type === 'float32' ? Float32Array.from(list) : BigInt64Array.from(list, BigInt);
  return { name, type, shape: typeof values === 'number' ? [] : [list.length], bytes: new Uint8Array(buffer) };
}
