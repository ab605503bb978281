import { checkDType } from '../data/dtype.js';
import { ShapeError } from '../data/errors.js';
import { isContiguous } from '../data/layout.js';
import { checkShape, formatShape } from '../data/shape.js';
import type { Device } from '../device/device.js';
import type { Backend } from '../device/interface.js';
import { checkDevice } from '../device/registry.js';
import type { TensorSpec } from '../transforms/custom/definition.js';
import { blankValue } from './storage.js';
import { checkTensor, Tensor } from './tensor.js';
import { assertNotTracing } from './tracing.js';

// For backends that let users share buffers with their own code.

/** The backend behind a device. */
export function backendOf(op: string, device: Device): Backend {
  checkDevice(op, device).assertUsable();
  return device.backend;
}

/** A dense tensor over a buffer that stays the caller's: core never writes to it, pools it or frees it. */
export function wrapBuffer(op: string, device: Device, buffer: unknown, { shape, dtype }: TensorSpec): Tensor {
  assertNotTracing('wrap a buffer');
  const value = blankValue(device, checkDType(op, dtype), checkShape(op, shape));
  value.storage.borrow(buffer);
  return new Tensor(value);
}

/** The buffer in which a contiguous tensor's elements lie, and the index of the first. It is valid while the tensor is. */
export function bufferOf(op: string, tensor: Tensor): { buffer: unknown; offset: number } {
  assertNotTracing("take a tensor's buffer");
  const { value } = checkTensor(op, tensor);
  if (tensor.size === 0) throw new ShapeError(`${op}: a tensor of shape ${formatShape(tensor.shape)} has no buffer`);
  if (!isContiguous(value)) {
    throw new ShapeError(
      `${op}: the tensor ${formatShape(tensor.shape)} is a strided view; call contiguous() on it first`,
    );
  }
  return { buffer: value.storage.buffer, offset: value.offset };
}
