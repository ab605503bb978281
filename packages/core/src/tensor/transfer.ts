import type { Device } from '../backend/device.js';
import { bytesPerElement, type DType } from '../data/dtype.js';
import { isContiguous } from '../data/layout.js';
import { type Shape, sizeOf } from '../data/shape.js';
import { DeviceError } from '../errors.js';
import { launchMap } from '../formula/launch.js';
import { load } from '../formula/term.js';
import { blankValue, type Value } from './storage.js';

/** A condition that a read must wait for: `verify` gets the bytes of `flag`, and throws if the read is to fail. */
export interface PendingVerdict {
  readonly flag: Value;
  verify(bytes: Uint8Array): void;
}

/** For each device on which `check` has run: takes what the next read has to verify. The taker releases the flag. */
export const verdictSources = /* @__PURE__ */ new WeakMap<Device, () => PendingVerdict | undefined>();

/** A new dense value. `produce` is only called once the device has found room, so a refusal costs no host memory. */
export function upload(device: Device, dtype: DType, shape: Shape, produce: () => Uint8Array): Value {
  device.assertUsable();
  const value = blankValue(device, dtype, shape);
  const { storage } = value;
  if (storage.length === 0) return value;
  device.backend.makeRoom?.();
  storage.allocate();
  try {
    const bytes = produce();
    device.backend.write(storage.buffer, bytes);
    device.tally.uploadedBytes += bytes.length;
  } catch (error) {
    storage.discard();
    throw error;
  }
  return value;
}

/** The value's stored bytes in row-major order, once every `check` before it has passed. */
export async function download(value: Value): Promise<Uint8Array> {
  const { device } = value.storage;
  device.assertUsable();
  const verdict = verdictSources.get(device)?.();
  if (!verdict) return await device.afterTurn(readBytes(value));
  const reads = [readBytes(verdict.flag).then(verdict.verify), readBytes(value)] as const;
  verdict.flag.storage.release();
  // Waiting for both means that a rejected read has let go of its storage too.
  await device.afterTurn(Promise.allSettled(reads));
  await reads[0];
  return reads[1];
}

export function downloadSync(value: Value): Uint8Array {
  const { device } = value.storage;
  device.assertUsable();
  if (!device.backend.readSync) {
    const hint = device.backend.readSyncHint ? `, or ${device.backend.readSyncHint}` : '';
    throw new DeviceError(
      `dataSync: '${device.name}' cannot be read synchronously. Use \`await tensor.data()\`${hint}.`,
    );
  }
  const verdict = verdictSources.get(device)?.();
  try {
    verdict?.verify(readBytesSync(verdict.flag));
  } finally {
    verdict?.flag.storage.release();
  }
  return readBytesSync(value);
}

/** As `downloadSync`, on a device that can, and leaving any failed `check` for the next read. */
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

async function readBytes(value: Value): Promise<Uint8Array> {
  if (sizeOf(value.shape) === 0) return new Uint8Array(0);
  const { storage, byteOffset, byteLength } = holdRange(value);
  try {
    return await storage.device.backend.read(storage.buffer, byteOffset, byteLength);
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
    : launchMap(load(value), { device, dtype, shape: value.shape });
  const byteLength = sizeOf(value.shape) * bytesPerElement(dtype);
  device.tally.downloadedBytes += byteLength;
  return { storage: storage.retain(), byteOffset: offset * bytesPerElement(dtype), byteLength };
}
