import { ArgumentError, ShapeError, scope, type Tensor } from '@tensorloom/core';
import { checkEach, describe, formatShape, RULES, sizeOf, TENSOR } from '@tensorloom/core/toolkit';

// What the norm layers share.

export function checkNormalizedShape(layer: string, normalizedShape: number | readonly number[]): number[] {
  const shape = [normalizedShape].flat();
  checkEach(layer, RULES.count, { 'the length of normalizedShape': shape.length });
  for (const size of shape) checkEach(layer, RULES.count, { normalizedShape: size });
  return shape;
}

export function checkEps(layer: string, eps: number): number {
  if (typeof eps === 'number' && eps >= 0) return eps;
  throw new ArgumentError(`${layer}: eps must be a number, 0 or more, but is ${describe(eps)}`);
}

/** Calls `normalize` with the last axes of `x`, which must be `shape`, joined into one. */
export function overLastAxes(
  layer: string,
  x: Tensor,
  shape: readonly number[],
  normalize: (rows: Tensor) => Tensor,
): Tensor {
  checkEach(layer, TENSOR, { x });
  if (x.shape.slice(-shape.length).join() !== shape.join()) {
    throw new ShapeError(`${layer}: the input must be [..., ${shape.join(', ')}], but is ${formatShape(x.shape)}`);
  }
  return scope(() => normalize(x.reshape([...x.shape.slice(0, -shape.length), sizeOf(shape)])).reshape(x.shape));
}
