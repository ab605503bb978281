import { bytesPerElement } from '../data/dtype.js';
import { isContiguous } from '../data/layout.js';
import { sizeOf } from '../data/shape.js';
import { load } from '../kernel/formula/term.js';
import { computeAside } from './step.js';
import { blankValue, type Value } from './storage.js';

// These give a value's stored bytes in row-major order, whatever its checks say.

/** Only for a device that has `readSync`. */
export function readBytesSync(value: Value): Uint8Array {
  if (sizeOf(value.shape) === 0) return new Uint8Array(0);
  const { storage, byteOffset, byteLength } = holdRange(value);
  try {
    return storage.device.backend.readSync?.(storage.buffer, byteOffset, byteLength) as Uint8Array;
  } catch (error) {
    return storage.device.rethrow(error);
  } finally {
    storage.release();
  }
}

export async function readBytes(value: Value, isFollowed = false): Promise<Uint8Array> {
  if (sizeOf(value.shape) === 0) return new Uint8Array(0);
  const { storage, byteOffset, byteLength } = holdRange(value);
  try {
    return await storage.device.backend.read(storage.buffer, byteOffset, byteLength, isFollowed);
  } catch (error) {
    return storage.device.rethrow(error);
  } finally {
    storage.release();
  }
}

/** Retains storage in which the value's elements lie side by side, and counts them as downloaded. */
function holdRange(value: Value) {
  const { device, dtype } = value.storage;
  const { storage, offset } = isContiguous(value)
    ? value
    : computeAside(load(value), blankValue(device, dtype, value.shape));
  const byteLength = sizeOf(value.shape) * bytesPerElement(dtype);
  device.tally.downloadedBytes += byteLength;
  return { storage: storage.retain(), byteOffset: offset * bytesPerElement(dtype), byteLength };
}
