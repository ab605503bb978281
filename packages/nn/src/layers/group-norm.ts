import { ones, ShapeError, type Tensor, type Variable, zeros } from '@tensorloom/core';
import { groupNorm } from '@tensorloom/core/fused';
import { checkEach, formatShape, RULES, TENSOR } from '@tensorloom/core/toolkit';
import { Module } from '../module.js';
import { checkEps } from './normalized-shape.js';
import { type LayerOptions, parameterMaker } from './parameter.js';

/** Options of {@link GroupNorm}. */
export interface GroupNormOptions extends LayerOptions {
  /** Added to the variance. Default: 1e-5. */
  eps?: number;
  /** Whether it has a weight and a bias. Default: `true`. */
  affine?: boolean;
}

const LAYER = 'GroupNorm';

/** Normalises each group of channels in each item, then scales and shifts each channel. It is the same in both modes. */
export class GroupNorm extends Module {
  readonly weight: Variable | null;
  readonly bias: Variable | null;
  /** Added to the variance. */
  eps: number;
  readonly #groups: number;
  readonly #channels: number;

  constructor(numGroups: number, numChannels: number, options: GroupNormOptions = {}) {
    super();
    checkEach(LAYER, RULES.count, { numGroups, numChannels });
    const parameter = parameterMaker(LAYER, options, ['eps', 'affine']);
    const { eps = 1e-5, affine = true } = options;
    checkEach(LAYER, RULES.flag, { affine });
    if (numChannels % numGroups !== 0) {
      throw new ShapeError(`${LAYER}: ${numChannels} channels do not divide into ${numGroups} groups`);
    }
    this.#groups = numGroups;
    this.#channels = numChannels;
    this.eps = checkEps(LAYER, eps);
    this.weight = affine ? parameter([numChannels], ones) : null;
    this.bias = affine ? parameter([numChannels], zeros) : null;
  }

  /** Keeps the shape and the dtype of `x`, which is `[batch, numChannels, ...]`. */
  forward(x: Tensor): Tensor {
    checkEach(LAYER, TENSOR, { x });
    if (x.shape[1] !== this.#channels) {
      throw new ShapeError(
        `${LAYER}: the input must be [batch, ${this.#channels}, ...], but is ${formatShape(x.shape)}`,
      );
    }
    return groupNorm(x, this.#groups, this.weight, this.bias, { eps: this.eps });
  }
}
