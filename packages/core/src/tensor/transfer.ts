import type { DType } from '../data/dtype.js';
import { DeviceError } from '../data/errors.js';
import type { Shape } from '../data/shape.js';
import type { Device } from '../device/device.js';
import { claimForRead } from './coverage.js';
import type { Handle } from './handle.js';
import { readBytes, readBytesSync } from './read.js';
import { blankValue, type Value } from './storage.js';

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

const prefetched = /* @__PURE__ */ new WeakMap<Value, Promise<Uint8Array>>();

/**
 * Starts the next read of a tensor now, so that it travels with the work that computes it. Only that read tells of a
 * failure. The promise resolves when the tensor's memory is no longer needed for this.
 */
export function prefetch(tensor: Handle): Promise<unknown> {
  const { value } = tensor;
  const checks = value.storage.verdict?.flags.map((flag) => flag.prefetch()) ?? [];
  const bytes = readBytes(value);
  prefetched.set(value, bytes);
  return Promise.allSettled([...checks, bytes]);
}

function takeBytes(value: Value): Promise<Uint8Array> {
  const bytes = prefetched.get(value);
  if (!bytes) return readBytes(value);
  prefetched.delete(value);
  return bytes;
}

/** The value's stored bytes in row-major order, once the checks that it depends on have passed. */
export async function download(value: Value): Promise<Uint8Array> {
  const { device } = value.storage;
  device.assertUsable();
  const verdict = claimForRead(value.storage);
  if (!verdict) return await device.afterTurn(takeBytes(value));
  const checks = verdict.flags.map((flag) => flag.verify());
  const bytes = takeBytes(value);
  verdict.release();
  // Waiting for all means that a rejected read has let go of its storage too.
  for (const outcome of await device.afterTurn(Promise.allSettled([...checks, bytes]))) {
    if (outcome.status === 'rejected') throw outcome.reason;
  }
  return bytes;
}

/** Whether `dataSync()` works on the device. */
export function readsAtOnce(device: Device): boolean {
  return device.backend.readSync !== undefined;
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
  const verdict = claimForRead(value.storage);
  try {
    for (const flag of verdict?.flags ?? []) flag.verifySync();
  } finally {
    verdict?.release();
  }
  return readBytesSync(value);
}
