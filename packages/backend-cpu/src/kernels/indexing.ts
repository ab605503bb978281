import {
  forEachStep,
  type GatherKernel,
  type IndexedAxis,
  isFloat,
  type ScatterKernel,
  spanOf,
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
  const { combine, indexed, shape } = kernel;
  const table = kernel.outputs[0];
  const { last } = spanOf([...shape, indexed.length], { ...table, strides: [...table.strides, indexed.stride] });
  // The output is rounded at each step, so float sums are carried beside it.
  const sums = combine === 'add' && isFloat(table.dtype) ? new Float64Array(last + 1) : undefined;
  if (sums) output.copyTo(sums, 0, 1);

  forEachStep(shape, [...kernel.inputs, table], ([from, pick, start]) => {
    const distance = distanceTo(indices.get(pick), indexed);
    if (distance === undefined) return;
    const to = start + distance;
    const value = updates.get(from) + (combine === 'add' ? (sums?.[to] ?? output.get(to)) : 0);
    if (sums) sums[to] = value;
    output.set(to, value);
  });
}

/** How far along the axis an index leads, unless it is out of range. */
function distanceTo(index: number, { length, stride }: IndexedAxis): number | undefined {
  if (index < -length || index >= length) return undefined;
  return (index < 0 ? index + length : index) * stride;
}
