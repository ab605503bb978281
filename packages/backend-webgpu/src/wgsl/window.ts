import { bytesPerElement, type Operand, type Shape, spanOf } from '@tensorloom/core/backend';
import type { KernelLimits } from '../device/limits.js';

/** The largest offset alignment that a device may demand. */
export const ALIGNMENT = 256;

/** The bytes to bind for all that an operand reaches: from the buffer's start if that fits, as bind groups then repeat. */
export function windowOf(operand: Operand, shape: Shape, limits: KernelLimits): { start: number; size: number } {
  const bytes = bytesPerElement(operand.dtype);
  const { first, last } = spanOf(shape, operand);
  const end = (last + 1) * bytes;
  const start = end <= limits.maxStorageBufferBindingSize ? 0 : Math.floor((first * bytes) / ALIGNMENT) * ALIGNMENT;
  return { start, size: end - start };
}
