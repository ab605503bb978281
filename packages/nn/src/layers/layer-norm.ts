import { ones, type Tensor, type Variable, zeros } from '@tensorloom/core';
import { layerNorm } from '@tensorloom/core/fused';
import { Module } from '../module.js';
import { checkEps, checkNormalizedShape, overLastAxes } from './normalized-shape.js';
import { type LayerOptions, parameterMaker } from './parameter.js';

/** Options of {@link LayerNorm}. */
export interface LayerNormOptions extends LayerOptions {
  /** Added to the variance. Default: 1e-5. */
  eps?: number;
  /** Whether it has parameters at all. Default: `true`. */
  elementwiseAffine?: boolean;
  /** Default: `true`. */
  bias?: boolean;
}

/** Normalises the last axis, or the last few if `normalizedShape` is a list, then scales and shifts it. */
export class LayerNorm extends Module {
  readonly weight: Variable | null;
  readonly bias: Variable | null;
  readonly #shape: readonly number[];
  /** Added to the variance. */
  eps: number;

  constructor(normalizedShape: number | readonly number[], options: LayerNormOptions = {}) {
    super();
    const shape = checkNormalizedShape('LayerNorm', normalizedShape);
    const parameter = parameterMaker('LayerNorm', options, ['eps', 'elementwiseAffine', 'bias']);
    const { eps = 1e-5, elementwiseAffine = true, bias = true } = options;
    this.eps = checkEps('LayerNorm', eps);
    this.weight = elementwiseAffine ? parameter(shape, ones) : null;
    this.bias = elementwiseAffine && bias ? parameter(shape, zeros) : null;
    this.#shape = shape;
  }

  /** Keeps the shape of `x`, which must end in `normalizedShape`. */
  forward(x: Tensor): Tensor {
    return overLastAxes('LayerNorm', x, this.#shape, (rows) =>
      layerNorm(rows, this.weight?.reshape([-1]), this.bias?.reshape([-1]), { eps: this.eps }),
    );
  }
}
