import { broadcastLayout } from '../data/layout.js';
import type { AttentionKernel, Operand } from '../kernel/kernel.js';
import { reshape } from '../ops/view.js';
import { operandOf } from '../tensor/launch.js';
import { scope } from '../tensor/scope.js';
import { blankValue, type Value } from '../tensor/storage.js';
import type { Tensor } from '../tensor/tensor.js';
import { attendByBlocks } from './attention-blocks.js';
import { type AttentionOptions, type AttentionProblem, checkAttention } from './attention-problem.js';
import { type FusedCall, runFused } from './run.js';

/**
 * softmax(q · kᵀ · scale) · v over `[..., heads, sequence, dim]` or `[sequence, dim]`, in memory linear in the sequence.
 * Fewer KV heads than query heads are shared by neighbouring query heads. A query that sees no key gives zeros.
 */
export function attention(q: Tensor, k: Tensor, v: Tensor, options: AttentionOptions = {}): Tensor {
  return scope(() => {
    const problem = checkAttention(q, k, v, options);
    const decomposition = () => attendByBlocks(problem);
    // The kernel's format has no dropout.
    const result = problem.dropout > 0 ? decomposition() : runFused(describeCall(problem), decomposition);
    return reshape(result, problem.resultShape);
  });
}

const LOOPS = ['queries', 'keys', 'dim', 'valueDim'] as const;
type Loop = (typeof LOOPS)[number];

function describeCall(problem: AttentionProblem): FusedCall {
  const { heads, q, k, v, mask, keyLengths, causal, window, scale, softcap } = problem;
  const operand = (value: Value, rows: Loop, columns: Loop): Operand => {
    const { strides, offset } = broadcastLayout(value, [...heads, problem[rows], problem[columns]]);
    const own = { [rows]: strides.at(-2), [columns]: strides.at(-1) };
    return operandOf(value.storage, {
      strides: [...strides.slice(0, -2), ...LOOPS.map((loop) => own[loop] ?? 0)],
      offset,
    });
  };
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
    hasMask: mask !== undefined,
    hasKeyLengths: keyLengths !== undefined,
    hasSoftcap: softcap > 0,
    causal,
    window,
  };
  return { kernel, inputs: [q.value, k.value, v.value, ...extras], scalars: [scale, softcap], output };
}
