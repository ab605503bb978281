import type { Tensor } from '@tensorloom/core';
import { Linear, Module } from '@tensorloom/nn';
import { TransposedLinear } from './transposed-linear.js';

export const BITS = { int8: 8, int4: 4 } as const;

/** How many bits the weights of a model's projections are packed into. */
export type Quantization = keyof typeof BITS;

/** The first of these that divides a layer's inputs is taken. A layer that none fits stays in floats. */
const GROUP_SIZES = [32, 24, 16, 8];

type Projection = Linear | TransposedLinear;

/** For the name of each projection's weight, the function that gives it a value and packs it. It frees the value. */
export function packersOf(model: Module, quantization: Quantization): Map<string, (weight: Tensor) => void> {
  const layers = new Map(projectionsIn(model).map((layer) => [layer.weight, layer]));
  const packers = new Map<string, (weight: Tensor) => void>();
  for (const [name, variable] of model.stateDict()) {
    const layer = layers.get(variable);
    const inputs = variable.shape[layer instanceof TransposedLinear ? 0 : 1];
    const groupSize = GROUP_SIZES.find((size) => inputs % size === 0);
    if (!layer || !groupSize) continue;
    packers.set(name, (weight) => {
      variable.assign(weight);
      weight.dispose();
      layer.quantize({ bits: BITS[quantization], groupSize });
    });
  }
  return packers;
}

function projectionsIn(value: unknown): Projection[] {
  if (value instanceof Linear || value instanceof TransposedLinear) return [value];
  return value instanceof Module || Array.isArray(value) ? Object.values(value).flatMap(projectionsIn) : [];
}
