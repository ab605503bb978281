import { ArgumentError, ShapeError, scope, type Tensor } from '@tensorloom/core';
import { describe } from '@tensorloom/core/backend';
import { type AttentionOptions, attention } from '@tensorloom/core/fused';
import { requireSizes, requireTensors, shapeOf } from './arguments.js';

/**
 * softmax(q·kᵀ·scale)·v over `[..., heads, sequence, dim]`, or `[sequence, dim]` alone, on the device's fastest kernel.
 * Fewer key and value heads than query heads are shared by neighbouring query heads.
 *
 * @example
 * const y = scaledDotProductAttention(q, k, v, { causal: true });
 */
export function scaledDotProductAttention(q: Tensor, k: Tensor, v: Tensor, options?: AttentionOptions): Tensor {
  return attention(q, k, v, options);
}

/**
 * The same function as {@link scaledDotProductAttention}, with the promise that its memory is linear in the sequence on
 * every backend. `blockSize` never changes the result beyond rounding.
 */
export function flashAttention(q: Tensor, k: Tensor, v: Tensor, options?: AttentionOptions): Tensor {
  return attention(q, k, v, options);
}

/** Options of {@link multiHeadAttention}. */
export interface MultiHeadAttentionOptions extends AttentionOptions {
  /** How many heads `k` and `v` hold, for grouped-query attention. Default: `numHeads`. */
  numKvHeads?: number;
}

/**
 * Splits `[..., sequence, embed]` into heads, attends in each, and joins them again. It has no weights.
 *
 * @example
 * const y = multiHeadAttention(x, x, x, 8, { causal: true });
 */
export function multiHeadAttention(
  q: Tensor,
  k: Tensor,
  v: Tensor,
  numHeads: number,
  options: MultiHeadAttentionOptions = {},
): Tensor {
  requireTensors('multiHeadAttention', { q, k, v });
  if (typeof options !== 'object' || options === null) {
    throw new ArgumentError(`multiHeadAttention: options must be an object, not ${describe(options)}`);
  }
  const { numKvHeads = numHeads, ...attentionOptions } = options;
  requireSizes('multiHeadAttention', { numHeads, numKvHeads });
  return scope(() => {
    const heads = attention(
      splitHeads('q', q, numHeads),
      splitHeads('k', k, numKvHeads),
      splitHeads('v', v, numKvHeads),
      attentionOptions,
    );
    const joined = heads.transpose(-3, -2);
    return joined.reshape([...joined.shape.slice(0, -2), numHeads * joined.shape[joined.ndim - 1]]);
  });
}

/** `[..., sequence, embed]` as `[..., heads, sequence, dim]`: a view, which moves no data. */
function splitHeads(name: string, x: Tensor, heads: number): Tensor {
  if (x.ndim < 2) {
    throw new ShapeError(`multiHeadAttention: ${name} must be [..., sequence, embed], but is ${shapeOf(x)}`);
  }
  const embed = x.shape[x.ndim - 1];
  if (embed % heads !== 0) {
    throw new ShapeError(
      `multiHeadAttention: ${name} is ${shapeOf(x)}, and its embed of ${embed} does not divide into ${heads} heads`,
    );
  }
  return x.reshape([...x.shape.slice(0, -1), heads, embed / heads]).transpose(-3, -2);
}
