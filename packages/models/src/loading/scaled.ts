import type { Tensor } from '@tensorloom/core';
import type { ScaledWeight } from '@tensorloom/core/fused';
import type { FloatDType } from '@tensorloom/core/toolkit';

/** The tensors that a weight with scales may have. Each is saved under the weight's name, a dot, and its own. */
export const SCALED_PARTS = ['codes', 'highCodes', 'scales', 'multipliers'];

/** The weight with rows of `inputs` that these parts make. Their shapes tell its format, which `setPacked` checks. */
export function scaledWeightOf(parts: Record<string, Tensor>, inputs: number, dtype: FloatDType): ScaledWeight {
  const { codes, highCodes, scales, multipliers } = parts;
  const bits = (32 * (codes.shape[1] + (highCodes?.shape[1] ?? 0))) / inputs;
  const groupSize = inputs / (multipliers ?? scales).shape[1];
  return { ...parts, codes, scales, bits: bits as ScaledWeight['bits'], groupSize, dtype };
}
