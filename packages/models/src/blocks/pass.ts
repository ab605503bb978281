import { arange, type Tensor } from '@tensorloom/core';
import { scaledDotProductAttention } from '@tensorloom/nn';
import type { ForwardOptions } from '../model/language-model.js';

/** Options of {@link Pass.attend}. */
export interface PassAttentionOptions {
  /** Multiplies the scores. Default: 1 / √headDim. */
  scale?: number;
  /** Scores become softcap · tanh(score / softcap). */
  softcap?: number;
}

/** One call of a language model, as its layers see it: where the tokens stand, and what they attend to. Use it in a scope. */
export interface Pass {
  /** The position of each row's first token, for `rope`: an int32 scalar or `[batch]`, or undefined for 0. */
  readonly offset: Tensor | undefined;
  /** The position of each token, for a table of positions: int32, which broadcasts to `[batch, sequence]`. */
  positions(): Tensor;
  /**
   * A layer's causal attention, over the cache and these tokens, within the layer's window. `q` and the result are
   * `[batch, heads, sequence, headDim]`, and `k` and `v` `[batch, kvHeads, sequence, headDim]`. Each layer calls it once.
   */
  attend(layer: number, q: Tensor, k: Tensor, v: Tensor, options?: PassAttentionOptions): Tensor;
}

export function startPass(
  ids: Tensor,
  windows: readonly (number | undefined)[],
  { cache, onAttention }: ForwardOptions,
): Pass {
  const offset = cache?.[0].length.reshape([]);
  return {
    offset,
    positions() {
      // The position of a single token is the cache's length, with no kernel to compute it.
      if (offset && ids.shape[1] === 1) return offset;
      return arange(0, ids.shape[1], 1, { dtype: 'int32', device: ids.device }).add(offset ?? 0);
    },
    attend(layer, q, k, v, { scale = 1 / Math.sqrt(q.shape[3]), softcap } = {}) {
      onAttention?.({ q, k, v, scale });
      const { keys = k, values = v, keyLengths } = cache?.[layer].append(k, v) ?? {};
      const window = windows[layer];
      return scaledDotProductAttention(q, keys, values, { causal: true, scale, softcap, window, keyLengths });
    },
  };
}
