import { type DType, type StoredArray, traitsOf } from './dtype.js';
import { messageOf, OutOfMemoryError } from './errors.js';

/** The typed arrays that tensors are read into. float16 and bfloat16 come as a `Float32Array` and bool as a `Uint8Array`. */
export type HostArray = Float32Array | Float64Array | Int32Array | Uint32Array | Uint8Array;

/** Calls `allocate`, which only takes `bytes` of the host's memory, and makes its failure an `OutOfMemoryError`. */
export function takeHostMemory<Result>(bytes: number, allocate: () => Result): Result {
  try {
    return allocate();
  } catch (cause) {
    throw new OutOfMemoryError(`The host cannot allocate ${bytes} bytes: ${messageOf(cause)}`, { cause });
  }
}

/** Views stored bytes as elements without a copy. float16 and bfloat16 elements are their bits. */
export function storedElements(bytes: Uint8Array, dtype: DType): StoredArray {
  const traits = traitsOf(dtype);
  return new traits.array(bytes.buffer as ArrayBuffer, bytes.byteOffset, Math.floor(bytes.length / traits.bytes));
}

/** The values that stored bytes stand for. */
export function decode(bytes: Uint8Array, dtype: DType): HostArray {
  const stored = storedElements(bytes, dtype);
  const { narrow } = traitsOf(dtype);
  if (!narrow) return stored as HostArray;
  const values = takeHostMemory(4 * stored.length, () => new Float32Array(stored.length));
  for (let i = 0; i < stored.length; i++) values[i] = narrow.fromBits(stored[i]);
  return values;
}

/** The stored form of `values`, which must fit `dtype`. It shares their memory when they need no conversion. */
export function encode(values: ArrayLike<number>, dtype: DType): Uint8Array {
  const { array, bytes: width, narrow } = traitsOf(dtype);
  if (!narrow && dtype !== 'bool' && values instanceof array) {
    return new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
  }
  const bytes = takeHostMemory(values.length * width, () => new Uint8Array(values.length * width));
  const stored = storedElements(bytes, dtype);
  if (narrow) for (let i = 0; i < values.length; i++) stored[i] = narrow.toBits(values[i]);
  else if (dtype === 'bool') for (let i = 0; i < values.length; i++) stored[i] = Number(values[i] !== 0);
  else stored.set(values);
  return bytes;
}
