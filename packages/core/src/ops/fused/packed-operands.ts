import type { Layout } from '../../data/layout.js';
import type { Shape } from '../../data/shape.js';
import type { Value } from '../../tensor/storage.js';
import { type Packed, partsOfPacked } from '../packed.js';
import { contiguous } from '../view.js';

// A packed weight as the operands of a product.

/** Ranges are the plain form, so they are no feature, though `scales` may take their place. */
export const PACKED_INPUTS = ['ranges', 'scales?', 'highCodes?', 'multipliers?'];

/** Call it in a scope. The entries of a scaled weight's block must lie side by side. */
export function operandsOfPacked(packed: Packed): Record<string, Value> {
  const parts = Object.entries(partsOfPacked(packed));
  return Object.fromEntries(parts.map(([name, part]) => [name, (packed.ranges ? part : contiguous(part)).value]));
}

/** The strides of x, or of one of a packed weight's parts, along the loops `[blocks, words, slots, 2]`. */
export function stridesAlongSum(name: string, { shape, strides }: Layout, [blocks, words, slots]: Shape): number[] {
  const step = strides[strides.length - 1];
  if (name === 'x') return [step * words * slots, step * slots, step, 0];
  if (name === 'codes') return [step * words, step, 0, 0];
  if (name === 'ranges') return [strides[1], 0, 0, step];
  const entries = (shape[1] * (shape[2] ?? 1)) / blocks;
  return [entries, 0, 0, entries - 1];
}
