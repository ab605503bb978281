import type { DType } from '../data/dtype.js';
import { axesLast, broadcastLayout, denseLayout, permuteLayout } from '../data/layout.js';
import { range } from '../data/shape.js';
import type { LoopNest, RowKernel } from '../kernel/kernel.js';
import { rowLoops } from '../ops/rows.js';
import { operandOf } from '../tensor/launch.js';
import { scope } from '../tensor/scope.js';
import type { Scalar } from '../tensor/step.js';
import { blankValue, type Value, viewOf } from '../tensor/storage.js';
import { Tensor } from '../tensor/tensor.js';
import { launchFused, runFused } from './run.js';

type WithoutLoops<Some> = Some extends LoopNest ? Omit<Some, keyof LoopNest> : never;

/** A call of a fused kernel that works on the rows along `axis`. The inputs broadcast to the first. */
export interface RowCall {
  readonly kernel: WithoutLoops<RowKernel>;
  readonly axis: number;
  readonly inputs: readonly Value[];
  readonly scalars?: readonly Scalar[];
  readonly dtype: DType;
}

/** For a kernel whose result has the shape of its first input. */
export function transformRows(call: RowCall, decomposition: () => Tensor): Tensor {
  const { kernel, axis, inputs, scalars = [], dtype } = call;
  const { loops, output } = rowLoops(inputs, axis, dtype);
  return runFused({ kernel: { ...kernel, ...loops }, inputs, scalars, output }, decomposition);
}

/** For a kernel that finds `count` numbers for each row. Gives a tensor for each, in which `axis` has length 1. */
export function summarizeRows(call: RowCall, count: number, decomposition: () => Tensor[]): Tensor[] {
  const { kernel, axis, inputs, scalars = [], dtype } = call;
  const shape = inputs[0].shape.with(axis, 1);
  const output = blankValue(inputs[0].storage.device, dtype, [...shape, count]);
  const strides = denseLayout(shape).strides.map((stride) => stride * count);
  const fields = range(count).map((offset) => viewOf(output.storage, { shape, strides, offset }));

  const order = axesLast(shape.length, [axis]);
  const place = (value: Value) => permuteLayout(broadcastLayout(value, inputs[0].shape), order);
  const operand = (value: Value) => operandOf(value.storage, place(value));
  const loops = { shape: place(inputs[0]).shape, inputs: inputs.map(operand), outputs: [operand(fields[0])] };
  const isDone = launchFused({ kernel: { ...kernel, ...loops }, inputs, scalars, output });
  return isDone ? fields.map((field) => new Tensor(field)) : scope(decomposition);
}
