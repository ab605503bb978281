import { ArgumentError, concat, full, ShapeError, scope, type Tensor, where } from '@tensorloom/core';
import { checkOptions, describe } from '@tensorloom/core/toolkit';
import { type LinearCrossEntropyOptions, linearCrossEntropy } from '@tensorloom/nn';
import { Decoder } from '../blocks/decoder.js';
import { requireIds, requireLikeIds } from '../model/inputs.js';
import type { DecoderModel, ForwardOptions } from '../model/language-model.js';

const OP = 'nextTokenLoss';

/** The label of a token that is not learnt. */
export const IGNORED = -100;

/** Options of {@link nextTokenLoss}. */
export interface NextTokenLossOptions
  extends Pick<ForwardOptions, 'attentionMask'>,
    Pick<LinearCrossEntropyOptions, 'reduction' | 'labelSmoothing' | 'chunkSize'> {
  /** Shaped as the ids, and not shifted, as in transformers: a token's id, or -100 if it is not learnt. Default: the ids. */
  labels?: Tensor | null;
}

/**
 * A language model's cross-entropy at each token but a row's first, given those before it. `ids` is int32 `[batch, sequence]`.
 * The logits are never all in memory. With an `attentionMask`, padding is not learnt, and nothing is learnt from it.
 */
export function nextTokenLoss(model: DecoderModel, ids: Tensor, options: NextTokenLossOptions = {}): Tensor {
  if (!(model instanceof Decoder)) {
    throw new ArgumentError(`${OP}: expected a language model from loadModel, not ${describe(model)}`);
  }
  checkOptions(OP, options, ['labels', 'attentionMask', 'reduction', 'labelSmoothing', 'chunkSize']);
  const { labels, attentionMask, ...settings } = options;
  requireIds(OP, ids);
  requireLikeIds(OP, ids, { labels, attentionMask });
  if (ids.shape[1] < 2) throw new ShapeError(`${OP}: a row needs two tokens or more, but has ${ids.shape[1]}`);

  return scope(() => {
    const [before, after] = [(x: Tensor) => x.slice(null, [0, -1]), (x: Tensor) => x.slice(null, [1, null])];
    const states = model.forward(ids, { attentionMask, hiddenStates: true });
    const isToken = attentionMask?.notEqual(0);
    const targets = after(labels ?? ids);
    const learnt = isToken ? where(before(isToken).logicalAnd(after(isToken)), targets, IGNORED) : targets;
    // The last state predicts nothing. To leave it out would copy the others, into rows that fill no whole tiles.
    const padded = concat([learnt, full([ids.shape[0], 1], IGNORED, { dtype: 'int32', device: ids.device })], 1);
    const losses = linearCrossEntropy(states, (rows) => Decoder.logitsOf(model, rows), padded, settings);
    return settings.reduction === 'none' ? before(losses) : losses;
  });
}
