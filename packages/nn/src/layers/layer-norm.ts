import { ones, ShapeError, scope, type Tensor, type Variable, zeros } from '@tensorloom/core';
import { layerNorm } from '@tensorloom/core/fused';
import { requireSizes, requireTensors, shapeOf } from '../arguments.js';
import { Module } from '../module.js';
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
  readonly #eps: number;

  constructor(normalizedShape: number | readonly number[], options: LayerNormOptions = {}) {
    super();
    const shape = [normalizedShape].flat();
    requireSizes('LayerNorm', { 'the length of normalizedShape': shape.length });
    for (const size of shape) requireSizes('LayerNorm', { normalizedShape: size });
    const parameter = parameterMaker('LayerNorm', options, ['eps', 'elementwiseAffine', 'bias']);
    const { eps = 1e-5, elementwiseAffine = true, bias = true } = options;
    this.weight = elementwiseAffine ? parameter(shape, ones) : null;
    this.bias = elementwiseAffine && bias ? parameter(shape, zeros) : null;
    this.#shape = shape;
    this.#eps = eps;
  }

  /** Keeps the shape of `x`, which must end in `normalizedShape`. */
  forward(x: Tensor): Tensor {
    requireTensors('LayerNorm', { x });
    const rank = this.#shape.length;
    if (x.shape.slice(-rank).join() !== this.#shape.join()) {
      throw new ShapeError(`LayerNorm: the input must be [..., ${this.#shape.join(', ')}], but is ${shapeOf(x)}`);
    }
    const width = this.#shape.reduce((size, n) => size * n);
    return scope(() => {
      const rows = x.reshape([...x.shape.slice(0, -rank), width]);
      const [weight, bias] = [this.weight?.reshape([width]), this.bias?.reshape([width])];
      return layerNorm(rows, weight, bias, { eps: this.#eps }).reshape(x.shape);
    });
  }
}
