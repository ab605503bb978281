import { arange, type Tensor, where } from '@tensorloom/core';
import type { Pooling } from '../../model/sentence-settings.js';

/** States `[batch, sequence, width]` to `[batch, width]`. A row's states from `start` up to its end count. Runs in a scope. */
type Pool = (states: Tensor, ends: Tensor, start: number) => Tensor;

function filled(states: Tensor, ends: Tensor, start: number, filler: number): Tensor {
  const positions = arange(0, states.shape[1], 1, { dtype: 'int32', device: states.device });
  const isToken = positions.less(ends.unsqueeze(1));
  return where((start > 0 ? isToken.logicalAnd(positions.greaterEqual(start)) : isToken).unsqueeze(2), states, filler);
}

/** A text may merge with the end of its prompt and leave no state to count. Its mean is then zero, as in Python. */
function countOf(ends: Tensor, start: number): Tensor {
  return (start > 0 ? ends.sub(start).maximum(1) : ends).unsqueeze(1);
}

function stateAt(states: Tensor, columns: Tensor): Tensor {
  return states.takeAlongAxis(columns.reshape([-1, 1, 1]), 1, { outOfRange: 'ignore' }).squeeze(1);
}

const sum: Pool = (states, ends, start) => filled(states, ends, start, 0).sum(1);

/** The ways to make one vector of a text's states. */
export const POOLS = {
  mean: (states, ends, start) => sum(states, ends, start).div(countOf(ends, start)),
  cls: (states, ends, start) => stateAt(states, ends.greater(start).cast('int32').mul(start)),
  lastToken: (states, ends) => stateAt(states, ends.sub(1)),
  max: (states, ends, start) => filled(states, ends, start, Number.NEGATIVE_INFINITY).max(1),
  meanSqrtLength: (states, ends, start) => sum(states, ends, start).div(countOf(ends, start).sqrt()),
} satisfies Record<Pooling, Pool>;
