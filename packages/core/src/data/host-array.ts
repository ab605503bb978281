import { messageOf, OutOfMemoryError } from '../errors.js';
import { bytesPerElement, type DType } from './dtype.js';
import { floatToHalf, halfToFloat } from './float16.js';

/** The typed arrays that tensors are read into. float16 comes as a `Float32Array` and bool as a `Uint8Array`. */
export type HostArray = Float32Array | Float64Array | Int32Array | Uint32Array | Uint8Array;

const ARRAYS = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int32: Int32Array,
  uint32: Uint32Array,
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** Calls `allocate`, which only takes `bytes` of the host's memory, and makes its failure an `OutOfMemoryError`. */
export function takeHostMemory<Result>(bytes: number, allocate: () => Result): Result {
  try {
    return allocate();
  } catch (cause) {
    throw new OutOfMemoryError(`The host cannot allocate ${bytes} bytes: ${messageOf(cause)}`, { cause });
  }
}

/** Views stored bytes as elements without a copy. float16 elements are their bits. */
export function storedElements(bytes: Uint8Array, dtype: DType): HostArray | Uint16Array {
  const length = Math.floor(bytes.length / bytesPerElement(dtype));
  return new ARRAYS[dtype](bytes.buffer as ArrayBuffer, bytes.byteOffset, length);
}

/** The values that stored bytes stand for. */
export function decode(bytes: Uint8Array, dtype: DType): HostArray {
  const stored = storedElements(bytes, dtype);
  if (!(stored instanceof Uint16Array)) return stored;
  const values = takeHostMemory(4 * stored.length, () => new Float32Array(stored.length));
  for (let i = 0; i < stored.length; i++) values[i] = halfToFloat(stored[i]);
  return values;
}

/** The stored form of `values`, which must fit `dtype`. It shares their memory when they need no conversion. */
export function encode(values: ArrayLike<number>, dtype: DType): Uint8Array {
  if (dtype !== 'float16' && dtype !== 'bool' && values instanceof ARRAYS[dtype]) {
    return new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
  }
  const stored = takeHostMemory(values.length * bytesPerElement(dtype), () => new ARRAYS[dtype](values.length));
  if (dtype === 'float16') for (let i = 0; i < values.length; i++) stored[i] = floatToHalf(values[i]);
  else if (dtype === 'bool') for (let i = 0; i < values.length; i++) stored[i] = Number(values[i] !== 0);
  else stored.set(values);
  return new Uint8Array(stored.buffer);
}
