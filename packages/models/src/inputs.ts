import { ArgumentError, isTensor, LimitError, ShapeError, type Tensor } from '@tensorloom/core';
import { describe } from '@tensorloom/core/backend';

/** Throws unless `ids` is a tensor `[batch, sequence]`. Its dtype and values are for the embedding to check. */
export function requireIds(model: string, ids: Tensor): void {
  if (!isTensor(ids)) throw new ArgumentError(`${model}: ids must be an int32 tensor, but are ${describe(ids)}`);
  if (ids.ndim === 2) return;
  throw new ShapeError(`${model}: ids must be [batch, sequence], but are [${ids.shape.join(', ')}]`);
}

export function requireInContext(model: string, positions: number, contextLength: number): void {
  if (positions <= contextLength) return;
  throw new LimitError(`${model}: ${positions} positions do not fit in the model's context of ${contextLength}`);
}
