import { arange, scope, type Tensor, where } from '@tensorloom/core';
import { type AttentionOptions, attention, dropout } from '@tensorloom/core/fused';

/**
 * Attention over `[batch, ..., heads, sequence, dim]`, with the weights that it gave the keys: `[..., queries, keys]`,
 * in float32 or wider. They take memory that is quadratic in the sequence, which is why no kernel gives them.
 */
export function attendWithWeights(
  q: Tensor,
  k: Tensor,
  v: Tensor,
  options: AttentionOptions,
): { output: Tensor; weights: Tensor } {
  return scope(() => {
    // First, since it checks all the arguments.
    const output = attention(q, k, v, { ...options, dropout: 0 });
    const weights = weightsOf(q, k, options);
    if (!options.dropout) return { output, weights };

    // The output must come from the very weights that survived.
    const survivors = dropout(weights, options.dropout);
    const isInside = indices(k).unsqueeze(-1).less(keyCount(k, options));
    const values = forEachHead(where(isInside, v, 0), q);
    return { output: survivors.matmul(values).cast(output.dtype), weights: survivors };
  });
}

function weightsOf(q: Tensor, k: Tensor, options: AttentionOptions): Tensor {
  const { mask, softcap } = options;
  const wide = q.dtype === 'float16' ? q.cast('float32') : q;
  let scores = wide.matmul(forEachHead(k, q).transpose()).mul(options.scale ?? q.shape[q.ndim - 1] ** -0.5);
  if (scores.size === 0) return scores;
  if (softcap) scores = scores.div(softcap).tanh().mul(softcap);
  if (mask) scores = mask.dtype === 'bool' ? where(mask, scores, -Infinity) : scores.add(mask);
  scores = where(isInReach(q, k, options), scores, -Infinity);

  // The softmax of a row with nothing in it is NaN, and its gradient would be too.
  const seesNothing = scores.max(-1, { keepDims: true }).equal(-Infinity);
  return where(seesNothing, 0, where(seesNothing, 0, scores).softmax());
}

/** Whether lengths, causality and the window let each query see each key. */
function isInReach(q: Tensor, k: Tensor, options: AttentionOptions): Tensor {
  const { causal, window } = options;
  const [key, query, count] = [indices(k), indices(q).unsqueeze(-1), keyCount(k, options)];
  if (!causal) return key.less(count);
  const behind = (causal === 'topLeft' ? query : query.add(count).sub(query.size)).sub(key);
  const isPast = key.less(count).logicalAnd(behind.greaterEqual(0));
  return window && window < key.size + query.size ? isPast.logicalAnd(behind.less(window)) : isPast;
}

/** 0, 1, … for each position. */
function indices({ shape, device }: Tensor): Tensor {
  return arange(shape[shape.length - 2], { dtype: 'int32', device });
}

/** How many keys there are, shaped to broadcast against the scores. */
function keyCount(k: Tensor, { keyLengths }: AttentionOptions): Tensor | number {
  const keys = k.shape[k.ndim - 2];
  if (!keyLengths) return keys;
  const shape = k.shape.map((_, axis) => keyLengths.shape[axis] ?? 1);
  return keyLengths.cast('int32').clamp(0, keys).reshape(shape);
}

/** Repeats each KV head for the query heads that share it. */
function forEachHead(x: Tensor, q: Tensor): Tensor {
  const [heads, kvHeads] = [q, x].map(({ shape }) => shape[shape.length - 3]);
  return x
    .unsqueeze(-3)
    .broadcastTo(x.shape.toSpliced(-2, 0, heads / kvHeads))
    .reshape(x.shape.with(-3, heads));
}
