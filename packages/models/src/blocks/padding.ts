import { type Tensor, where, zeros } from '@tensorloom/core';
import { paddingMask } from '../model/inputs.js';

/**
 * A batch with each row's tokens moved to its front. Causal attention then never shows a token any padding, wherever that was, and
 * a token's position is its column. Use it in a scope.
 */
export class FrontedBatch {
  /** Padding has the id 0, whatever it had before. */
  readonly ids: Tensor;
  /** int32 `[batch]`: how many tokens each row has. */
  readonly counts: Tensor;
  /** For each place of the original batch, the column of its token, or for padding that of a token near it. */
  readonly #columns: Tensor;

  constructor(model: string, ids: Tensor, attentionMask: Tensor) {
    const isToken = paddingMask(model, attentionMask).reshape(ids.shape);
    const ones = isToken.cast('int32');
    this.counts = ones.sum(1);
    this.#columns = ones.cumSum(1).sub(1).maximum(0);
    const blank = zeros(ids.shape, { dtype: ids.dtype, device: ids.device });
    this.ids = blank.scatterAdd(this.#columns, where(isToken, ids, 0), 1, { outOfRange: 'ignore' });
  }

  /** States `[batch, sequence, width]`, back in the places of their tokens. */
  inPlace(states: Tensor): Tensor {
    return states.takeAlongAxis(this.#columns.unsqueeze(2), 1, { outOfRange: 'ignore' });
  }

  /** The state of each row's last token, `[batch, 1, width]`. */
  last(states: Tensor): Tensor {
    return states.takeAlongAxis(this.#columns.slice(null, [-1, null]).unsqueeze(2), 1, { outOfRange: 'ignore' });
  }
}
