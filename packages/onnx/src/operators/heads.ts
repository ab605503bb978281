// What the attention operators of ONNX and of ONNX Runtime share.

import { concat, ShapeError, stack, type Tensor, where } from '@tensorloom/core';
import { formatShape } from '@tensorloom/core/toolkit';
import { mergeFrom, positions, widened } from './common.js';

/** `[batch, sequence, heads · size]` as `[batch, heads, sequence, size]`. One that has four axes is that already. */
export function splitHeads(x: Tensor, heads: number | null): Tensor {
  if (x.ndim === 4) return x;
  if (x.ndim !== 3 || !heads || x.shape[2] % heads !== 0) {
    throw new ShapeError(`${formatShape(x.shape)} cannot be split into ${heads ?? 'an unknown number of'} heads`);
  }
  return x.reshape([x.shape[0], x.shape[1], heads, x.shape[2] / heads]).transpose(1, 2);
}

export function joinHeads(x: Tensor): Tensor {
  return mergeFrom(x.transpose(1, 2), 2);
}

export function appended(past: Tensor | undefined, x: Tensor): Tensor {
  return past?.shape[2] ? concat([past, x], 2) : x;
}

/** How far each query lies after each key, if the first query is at `offset`. */
export function distances(q: Tensor, k: Tensor, offset: number | Tensor): Tensor {
  return positions(q.shape[2], q.device).unsqueeze(1).add(offset).sub(positions(k.shape[2], k.device));
}

/** One mask that does what all of these do. Each is bool, or is added to the scores. */
export function combineMasks(masks: readonly (Tensor | false | undefined)[]): Tensor | undefined {
  return masks.reduce<Tensor | undefined>((all, mask) => {
    if (!all || !mask) return all ?? (mask || undefined);
    if (all.dtype === 'bool') return mask.dtype === 'bool' ? all.logicalAnd(mask) : where(all, mask, -Infinity);
    return mask.dtype === 'bool' ? where(mask, all, -Infinity) : all.add(mask);
  }, undefined);
}

/** The kernel's name for a causal mask whose first query is at `offset`, if it has one. */
export function alignmentOf(q: Tensor, k: Tensor, offset: number | Tensor): boolean | 'topLeft' {
  return offset === k.shape[2] - q.shape[2] || (offset === 0 && 'topLeft');
}

/** Turns the first pairs of each head by angles whose cosines and sines are `[batch, sequence, pairs]`. */
export function rotate(x: Tensor, cosines: Tensor, sines: Tensor, isInterleaved: boolean): Tensor {
  const [cos, sin] = [cosines.unsqueeze(1), sines.unsqueeze(1)];
  const pairs = cos.shape[3];
  const [a, b] = [0, 1].map((side) =>
    widened(x.slice('...', isInterleaved ? [side, 2 * pairs, 2] : [side * pairs, (side + 1) * pairs])),
  );
  const halves = [a.mul(cos).sub(b.mul(sin)), a.mul(sin).add(b.mul(cos))].map((half) => half.cast(x.dtype));
  const turned = isInterleaved ? [mergeFrom(stack(halves, -1), 3)] : halves;
  return concat([...turned, x.slice('...', [2 * pairs])], -1);
}
