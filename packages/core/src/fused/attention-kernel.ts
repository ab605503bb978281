import type { Addressing, Layout } from '../data/layout.js';
import type { AttentionLoops, Operand } from '../kernel/kernel.js';
import { operandOf } from '../tensor/launch.js';
import type { Scalar } from '../tensor/step.js';
import type { Value } from '../tensor/storage.js';
import { rowNumbers } from './attention-dropout.js';
import type { AttentionProblem } from './attention-problem.js';

const LOOPS = ['queries', 'keys', 'dim', 'valueDim'] as const;
type Loop = (typeof LOOPS)[number];

/** A value that broadcasts to `[...heads, rows, columns]`, with the loops that those two go along. */
export type Placed = readonly [value: Value, rows: Loop, columns: Loop];

/** The loops of the last two axes of q, k and v. */
export const MATRIX_LOOPS = {
  q: ['queries', 'dim'],
  k: ['keys', 'dim'],
  v: ['keys', 'valueDim'],
} as const;

/** What the forward and the backward kernels share. `more` follows attention's own inputs. */
export function describeLoops(
  problem: AttentionProblem,
  outputs: readonly Placed[],
  more: readonly Placed[] = [],
): { loops: AttentionLoops; inputs: Value[]; scalars: Scalar[] } {
  const { heads, mask, keyLengths, causal, window, scale, softcap, dropout } = problem;
  const overLoops = (layout: Layout, rows: Loop, columns: Loop): Addressing => {
    const strides = new Array<number>(heads.length + LOOPS.length).fill(0);
    const last = layout.shape.length - 1;
    for (let axis = 0; axis <= last; axis++) {
      const loop = heads.length + (axis < last - 1 ? axis - last + 1 : LOOPS.indexOf(axis < last ? rows : columns));
      if (layout.shape[axis] !== 1) strides[loop] = layout.strides[axis];
    }
    return { strides, offset: layout.offset };
  };
  const operand = ([value, rows, columns]: Placed): Operand =>
    operandOf(value.storage, overLoops(value, rows, columns));
  const inputs = [
    ...(['q', 'k', 'v'] as const).map((name): Placed => [problem[name].value, ...MATRIX_LOOPS[name]]),
    ...[mask, keyLengths].flatMap((extra): Placed[] => (extra ? [[extra.value, 'queries', 'keys']] : [])),
    ...more,
  ];
  const loops: AttentionLoops = {
    shape: [...heads, ...LOOPS.map((loop) => problem[loop])],
    inputs: inputs.map(operand),
    outputs: outputs.map(operand),
    positions: dropout ? [overLoops(rowNumbers(heads, problem.queries), 'queries', 'keys')] : [],
    hasMask: mask !== undefined,
    hasKeyLengths: keyLengths !== undefined,
    hasSoftcap: softcap > 0,
    hasDropout: dropout !== undefined,
    causal,
    window,
  };
  return { loops, inputs: inputs.map(([value]) => value), scalars: [scale, softcap, ...(dropout ?? [])] };
}
