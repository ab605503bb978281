import { isTensor, ShapeError, scope, type Tensor } from '@tensorloom/core';
import { type AttentionOptions, attention } from '@tensorloom/core/fused';
import { checkEach, formatShape, OPTIONS, RULES, TENSOR } from '@tensorloom/core/toolkit';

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
  checkEach('multiHeadAttention', TENSOR, { q, k, v });
  checkEach('multiHeadAttention', OPTIONS, { options });
  const { numKvHeads = numHeads, ...attentionOptions } = options;
  checkEach('multiHeadAttention', RULES.count, { numHeads, numKvHeads });
  checkMaskAxes('multiHeadAttention', 'mask', options.mask, [q, k, v]);
  return scope(() => {
    const split = (name: string, x: Tensor, heads: number) => splitHeads(checkEmbed(name, x, heads), heads);
    return joinHeads(
      attention(split('q', q, numHeads), split('k', k, numKvHeads), split('v', v, numKvHeads), attentionOptions),
    );
  });
}

/** `[..., sequence, embed]` as `[..., heads, sequence, dim]`: a view, which moves no data. Call it in a scope. */
export function splitHeads(x: Tensor, heads: number): Tensor {
  return x.reshape([...x.shape.slice(0, -1), heads, x.shape[x.ndim - 1] / heads]).transpose(-3, -2);
}

/** Undoes {@link splitHeads}. Call it in a scope. */
export function joinHeads(x: Tensor): Tensor {
  const [heads, positions, dim] = x.shape.slice(-3);
  return x.transpose(-3, -2).reshape([...x.shape.slice(0, -3), positions, heads * dim]);
}

/** Inputs of `[batch, sequence, embed]` show no heads, so the first of a mask's three axes could be meant for either. */
export function checkMaskAxes(caller: string, name: string, mask: unknown, inputs: readonly Tensor[]): void {
  if (!isTensor(mask) || mask.ndim !== 3 || mask.shape[0] === 1 || inputs.every(({ ndim }) => ndim < 3)) return;
  const [first, queries, keys] = mask.shape;
  throw new ShapeError(
    `${caller}: the first axis of ${name} ${formatShape(mask.shape)} could mean the batch or the heads. ` +
      `For the batch, pass ${name}.unsqueeze(1), which is [${first}, 1, ${queries}, ${keys}]. ` +
      `For the heads, pass ${name}.unsqueeze(0), which is [1, ${first}, ${queries}, ${keys}].`,
  );
}

function checkEmbed(name: string, x: Tensor, heads: number): Tensor {
  if (x.ndim < 2) {
    throw new ShapeError(`multiHeadAttention: ${name} must be [..., sequence, embed], but is ${formatShape(x.shape)}`);
  }
  const embed = x.shape[x.ndim - 1];
  if (embed % heads !== 0) {
    throw new ShapeError(
      `multiHeadAttention: ${name} is ${formatShape(x.shape)}, and its embed of ${embed} does not divide into ${heads} heads`,
    );
  }
  return x;
}
