import {
  forEachStep,
  type GatherKernel,
  type IndexedAxis,
  isFloat,
  type ScatterKernel,
} from '@tensorloom/core/backend';
import type { Operands } from '../elements.js';

export function gather(kernel: GatherKernel, { inputs: [table, indices], output }: Operands): void {
  const missing = isFloat(kernel.outputs[0].dtype) ? Number.NaN : 0;
  forEachStep(kernel.shape, [...kernel.inputs, ...kernel.outputs], ([from, pick, to]) => {
    const distance = distanceTo(indices.get(pick), kernel.indexed);
    output.set(to, distance === undefined ? missing : table.get(from + distance));
  });
}

export function scatter(kernel: ScatterKernel, { inputs: [updates, indices], output }: Operands): void {
  forEachStep(kernel.shape, [...kernel.inputs, ...kernel.outputs], ([from, pick, to]) => {
    const distance = distanceTo(indices.get(pick), kernel.indexed);
    if (distance === undefined) return;
    output.set(to + distance, updates.get(from) + (kernel.combine === 'add' ? output.get(to + distance) : 0));
  });
}

/** How far along the axis an index leads, unless it is out of range. */
function distanceTo(index: number, { length, stride }: IndexedAxis): number | undefined {
  if (index < -length || index >= length) return undefined;
  return (index < 0 ? index + length : index) * stride;
}
