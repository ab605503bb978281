import type { DType } from '../data/dtype.js';
import { axesLast, broadcastLayout, type Layout, permuteLayout } from '../data/layout.js';
import type { LoopNest } from '../kernel/kernel.js';
import { operandOf } from '../tensor/launch.js';
import { blankValue, type Value } from '../tensor/storage.js';

/** A blank result shaped like the first input, and the loops of a kernel that works on one axis: that axis goes last. */
export function rowLoops(inputs: readonly Value[], axis: number, dtype: DType): { loops: LoopNest; output: Value } {
  const { shape, storage } = inputs[0];
  const output = blankValue(storage.device, dtype, shape);
  const order = axis === shape.length - 1 ? undefined : axesLast(shape.length, [axis]);
  const place = (layout: Layout) => (order ? permuteLayout(layout, order) : layout);
  const operand = (value: Value) => operandOf(value.storage, place(broadcastLayout(value, shape)));
  return {
    loops: { shape: place(output).shape, inputs: inputs.map(operand), outputs: [operand(output)] },
    output,
  };
}
