import { scope } from '../../tensor/scope.js';
import { isDifferentiatingTwice, isTracked } from '../../tensor/tape.js';
import type { Tensor } from '../../tensor/tensor.js';
import { autocast } from '../autocast.js';
import { reshape } from '../view.js';
import { attendAndRecord } from './attention-gradient.js';
import { runAttention } from './attention-kernel.js';
import { type AttentionOptions, type AttentionProblem, checkAttention } from './attention-problem.js';
import { weightsOf } from './attention-weights.js';

/**
 * softmax(q · kᵀ · scale) · v over `[..., heads, sequence, dim]` or `[sequence, dim]`. It and its gradient take memory linear
 * in the sequence. Fewer KV heads than query heads are shared by neighbouring query heads. A query that sees no key gives zeros.
 */
export function attention(q: Tensor, k: Tensor, v: Tensor, options: AttentionOptions = {}): Tensor {
  return scope(() => outputOf(checkAttention(...autocast(q, k, v), options)));
}

/**
 * As {@link attention}, with the weights that it gave the keys, after dropout: `[..., heads, queries, keys]`, in float32 or
 * wider. They take memory that is quadratic in the sequence, which is why no kernel gives them.
 */
export function attentionWithWeights(
  q: Tensor,
  k: Tensor,
  v: Tensor,
  options: AttentionOptions = {},
): { output: Tensor; weights: Tensor } {
  return scope(() => {
    const problem = checkAttention(...autocast(q, k, v), options);
    const shape = problem.resultShape.with(-1, problem.keys);
    return { output: outputOf(problem), weights: reshape(weightsOf(problem), shape) };
  });
}

function outputOf(problem: AttentionProblem): Tensor {
  return reshape(hasOwnGradient(problem) ? attendAndRecord(problem) : attend(problem), problem.resultShape);
}

/** Second derivatives, and those of empty problems, go through the primitives of the decomposition. */
function hasOwnGradient({ q, k, v, mask, heads }: AttentionProblem): boolean {
  const isWanted = [q, k, v, mask].some((input) => input && isTracked(input.value));
  return isWanted && !isDifferentiatingTwice() && !heads.includes(0) && [q, k, v].every(({ size }) => size > 0);
}

function attend(problem: AttentionProblem): Tensor {
  return runAttention({ problem, dtype: problem.dtype, withStatistics: false })[0];
}
