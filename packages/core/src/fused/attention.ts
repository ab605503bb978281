import { type Addressing, broadcastLayout, type Layout } from '../data/layout.js';
import type { AttentionKernel } from '../kernel/kernel.js';
import { reshape } from '../ops/view.js';
import { operandOf } from '../tensor/launch.js';
import { scope } from '../tensor/scope.js';
import { blankValue, type Value } from '../tensor/storage.js';
import type { Tensor } from '../tensor/tensor.js';
import { attendByBlocks } from './attention-blocks.js';
import { rowNumbers } from './attention-dropout.js';
import { type AttentionOptions, type AttentionProblem, checkAttention } from './attention-problem.js';
import { type FusedCall, runFused } from './run.js';

/**
 * softmax(q · kᵀ · scale) · v over `[..., heads, sequence, dim]` or `[sequence, dim]`, in memory linear in the sequence.
 * Fewer KV heads than query heads are shared by neighbouring query heads. A query that sees no key gives zeros.
 */
export function attention(q: Tensor, k: Tensor, v: Tensor, options: AttentionOptions = {}): Tensor {
  return scope(() => {
    const problem = checkAttention(q, k, v, options);
    const result = runFused(describeCall(problem), () => attendByBlocks(problem));
    return reshape(result, problem.resultShape);
  });
}

const LOOPS = ['queries', 'keys', 'dim', 'valueDim'] as const;
type Loop = (typeof LOOPS)[number];

function describeCall(problem: AttentionProblem): FusedCall {
  const { heads, q, k, v, mask, keyLengths, causal, window, scale, softcap, dropout } = problem;
  const overLoops = (layout: Layout, rows: Loop, columns: Loop): Addressing => {
    const { strides, offset } = broadcastLayout(layout, [...heads, problem[rows], problem[columns]]);
    const own = { [rows]: strides.at(-2), [columns]: strides.at(-1) };
    return { strides: [...strides.slice(0, -2), ...LOOPS.map((loop) => own[loop] ?? 0)], offset };
  };
  const operand = (value: Value, rows: Loop, columns: Loop) =>
    operandOf(value.storage, overLoops(value, rows, columns));
  const extras = [mask, keyLengths].flatMap((extra) => (extra ? [extra.value] : []));
  const output = blankValue(q.device, problem.dtype, [...heads, problem.queries, problem.valueDim]);
  const kernel: AttentionKernel = {
    kind: 'attention',
    shape: [...heads, ...LOOPS.map((loop) => problem[loop])],
    inputs: [
      operand(q.value, 'queries', 'dim'),
      operand(k.value, 'keys', 'dim'),
      operand(v.value, 'keys', 'valueDim'),
      ...extras.map((extra) => operand(extra, 'queries', 'keys')),
    ],
    outputs: [operand(output, 'queries', 'valueDim')],
    positions: dropout ? [overLoops(rowNumbers(heads, problem.queries), 'queries', 'keys')] : [],
    hasMask: mask !== undefined,
    hasKeyLengths: keyLengths !== undefined,
    hasSoftcap: softcap > 0,
    hasDropout: dropout !== undefined,
    causal,
    window,
  };
  return {
    kernel,
    inputs: [q.value, k.value, v.value, ...extras],
    scalars: [scale, softcap, ...(dropout ?? [])],
    output,
  };
}
