import type { DType } from '../data/dtype.js';
import { axesLast, broadcastLayout, permuteLayout } from '../data/layout.js';
import type { LoopNest } from '../kernel/kernel.js';
import { operandOf } from '../tensor/launch.js';
import { blankValue, type Value } from '../tensor/storage.js';

/** A blank result shaped like the first input, and the loops of a kernel that works on one axis: that axis goes last. */
export function rowLoops(inputs: readonly Value[], axis: number, dtype: DType): { loops: LoopNest; output: Value } {
  const { shape, storage } = inputs[0];
  const output = blankValue(storage.device, dtype, shape);
  const order = axesLast(shape.length, [axis]);
  const operand = (value: Value) => operandOf(value.storage, permuteLayout(broadcastLayout(value, shape), order));
  return {
    loops: { shape: permuteLayout(output, order).shape, inputs: inputs.map(operand), outputs: [operand(output)] },
    output,
  };
}
