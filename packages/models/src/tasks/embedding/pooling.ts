import { arange, type Tensor, where } from '@tensorloom/core';
import type { Pooling } from '../../model/sentence-settings.js';

/** States `[batch, sequence, width]`, of which each row's first `lengths` count, to `[batch, width]`. Runs in a scope. */
type Pool = (states: Tensor, lengths: Tensor) => Tensor;

function withPadding(states: Tensor, lengths: Tensor, filler: number): Tensor {
  const positions = arange(0, states.shape[1], 1, { dtype: 'int32', device: states.device });
  return where(positions.less(lengths.unsqueeze(1)).unsqueeze(2), states, filler);
}

const sum: Pool = (states, lengths) => withPadding(states, lengths, 0).sum(1);

/** The ways to make one vector of a text's states. */
export const POOLS = {
  mean: (states, lengths) => sum(states, lengths).div(lengths.unsqueeze(1)),
  cls: (states) => states.slice(null, 0),
  max: (states, lengths) => withPadding(states, lengths, Number.NEGATIVE_INFINITY).max(1),
  meanSqrtLength: (states, lengths) => sum(states, lengths).div(lengths.unsqueeze(1).sqrt()),
} satisfies Record<Pooling, Pool>;
