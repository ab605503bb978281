import {
  ArgumentError,
  backendOf,
  bufferOf,
  bytesPerElement,
  checkOptions,
  type Device,
  DeviceError,
  ShapeError,
  type Tensor,
  type TensorSpec,
  wrapBuffer,
} from '@tensorloom/core/backend';
import { WebGpuBackend } from './backend.js';
import { USAGE } from './device/flags.js';
import type { GpuBuffer, GpuDevice } from './gpu-types.js';
import { DeviceBuffer } from './memory/buffer.js';

function webGpuBackendOf(op: string, device: Device): WebGpuBackend {
  const backend = backendOf(op, device);
  if (backend instanceof WebGpuBackend) return backend;
  throw new DeviceError(`${op}: '${device.name}' was not started by webgpu(), so it has no GPUDevice on this thread`);
}

/** The `GPUDevice` that a device runs on. */
export function gpuDeviceOf(device: Device): GpuDevice {
  return webGpuBackendOf('gpuDeviceOf', device).device;
}

/**
 * A dense tensor over the start of your own buffer, without a copy. The buffer must belong to the device's `GPUDevice`
 * and have the usages `STORAGE` and `COPY_SRC`. It stays yours: it is never written, reused or destroyed, and each op
 * sees what it holds when the op is called.
 */
export function fromGpuBuffer(buffer: GpuBuffer, options: TensorSpec & { readonly device: Device }): Tensor {
  const { device, ...spec } = checkOptions('fromGpuBuffer', options, ['shape', 'dtype', 'device']);
  const backend = webGpuBackendOf('fromGpuBuffer', device);
  const needed = USAGE.storage | USAGE.copySource;
  if ((buffer?.usage & needed) !== needed) {
    throw new ArgumentError('fromGpuBuffer: expected a GPUBuffer with the usages STORAGE and COPY_SRC');
  }
  const tensor = wrapBuffer('fromGpuBuffer', device, new DeviceBuffer(backend.device, buffer), spec);
  const bytes = wholeWords(tensor);
  if (bytes <= buffer.size) return tensor;
  tensor.dispose();
  throw new ShapeError(
    `fromGpuBuffer: ${spec.dtype} [${spec.shape.join(', ')}] needs ${bytes} bytes, but the buffer has ${buffer.size}`,
  );
}

/**
 * Where a contiguous tensor's elements lie, without a copy. The work that computes them is submitted first, so whatever you
 * submit next sees them. Only read the buffer, and only until the tensor is disposed: it is reused afterwards.
 */
export function gpuBufferOf(tensor: Tensor): { buffer: GpuBuffer; offset: number; size: number } {
  const { buffer, offset } = bufferOf('gpuBufferOf', tensor);
  webGpuBackendOf('gpuBufferOf', tensor.device).queue.flush();
  const byteOffset = offset * bytesPerElement(tensor.dtype);
  if (byteOffset % 4 !== 0)
    throw new ShapeError('gpuBufferOf: the view starts inside a word; call contiguous() on it first');
  return { buffer: (buffer as DeviceBuffer).handle, offset: byteOffset, size: wholeWords(tensor) };
}

/** WebGPU binds and copies only multiples of four bytes. */
function wholeWords({ size, dtype }: Tensor): number {
  return Math.ceil((size * bytesPerElement(dtype)) / 4) * 4;
}
