import { arange, type Tensor, where } from '@tensorloom/core';
import type { EncoderOptions } from '../../model/encoder-model.js';
import { paddingMask } from '../../model/inputs.js';

// Call these in a scope.

/** Where a batch is padded, as options of attention. */
export interface Padding {
  /** bool `[batch, 1, 1, sequence]`, true at a token. */
  readonly mask?: Tensor;
  /** int32 `[batch]`. */
  readonly keyLengths?: Tensor;
}

export function paddingOf(model: string, { attentionMask, keyLengths }: EncoderOptions): Padding {
  return { mask: attentionMask ? paddingMask(model, attentionMask) : undefined, keyLengths: keyLengths ?? undefined };
}

/** The state of each row's first token, which padding on the left moves away from the first column. */
export function firstState(states: Tensor, { attentionMask }: EncoderOptions): Tensor {
  if (!attentionMask) return states.slice(null, 0);
  const columns = attentionMask.cast('int32').argMax(1).reshape([states.shape[0], 1, 1]);
  return states.takeAlongAxis(columns, 1, { outOfRange: 'ignore' }).squeeze(1);
}

/** The mean of the states of each row's tokens. */
export function meanState(states: Tensor, { attentionMask, keyLengths }: EncoderOptions): Tensor {
  const [batch, length] = states.shape;
  const columns = arange(0, length, 1, { dtype: 'int32', device: states.device }).broadcastTo([batch, length]);
  const isWithin = columns.less(keyLengths?.reshape([-1, 1]) ?? length);
  const isToken = (attentionMask ? isWithin.logicalAnd(attentionMask.cast('bool')) : isWithin).unsqueeze(2);
  // A long text's sum would overflow float16.
  return where(isToken, states.cast('float32'), 0).sum(1).div(isToken.cast('int32').sum(1)).cast(states.dtype);
}
