import { ones, ShapeError, scope, type Tensor, type Variable, zeros } from '@tensorloom/core';
import { batchNorm, checkChance } from '@tensorloom/core/fused';
import { checkEach, formatShape, RULES, TENSOR } from '@tensorloom/core/toolkit';
import { Module } from '../module.js';
import { buffer } from '../roles.js';
import { refuseExtra } from './extra-arguments.js';
import { checkEps } from './normalized-shape.js';
import { type LayerOptions, parameterMaker } from './parameter.js';

/** Options of {@link BatchNorm1d} and {@link BatchNorm2d}. */
export interface BatchNormLayerOptions extends LayerOptions {
  /** Added to the variance. Default: 1e-5. */
  eps?: number;
  /** How far each batch moves the running statistics. With `null` they are the average over all batches. Default: 0.1. */
  momentum?: number | null;
  /** Whether it has a weight and a bias. Default: `true`. */
  affine?: boolean;
  /** Whether it keeps running statistics. Without them it uses the batch's own in both modes. Default: `true`. */
  trackRunningStats?: boolean;
}

const SAVED_NAMES = new Map([
  ['runningMean', 'running_mean'],
  ['runningVar', 'running_var'],
  ['numBatchesTracked', 'num_batches_tracked'],
]);

abstract class BatchNorm extends Module {
  readonly weight: Variable | null;
  readonly bias: Variable | null;
  /** A buffer, saved as `running_mean`. */
  readonly runningMean: Variable | null;
  /** A buffer, saved as `running_var`. */
  readonly runningVar: Variable | null;
  /** An int32 scalar, saved as `num_batches_tracked`. */
  readonly numBatchesTracked: Variable | null;
  /** Added to the variance. */
  eps: number;
  /** How far each batch moves the running statistics, or `null` for their average over all batches. */
  momentum: number | null;
  readonly #rank: 1 | 2;
  readonly #channels: number;

  constructor(rank: 1 | 2, numFeatures: number, options: BatchNormLayerOptions) {
    super();
    const layer = `BatchNorm${rank}d`;
    checkEach(layer, RULES.count, { numFeatures });
    const make = parameterMaker(layer, options, ['eps', 'momentum', 'affine', 'trackRunningStats']);
    const { eps = 1e-5, momentum = 0.1, affine = true, trackRunningStats = true } = options;
    checkEach(layer, RULES.flag, { affine, trackRunningStats });
    this.#rank = rank;
    this.#channels = numFeatures;
    this.eps = checkEps(layer, eps);
    this.momentum = momentum === null ? null : checkChance(layer, 'momentum', momentum);
    this.weight = affine ? make([numFeatures], ones) : null;
    this.bias = affine ? make([numFeatures], zeros) : null;
    this.runningMean = trackRunningStats ? make([numFeatures], zeros, buffer) : null;
    this.runningVar = trackRunningStats ? make([numFeatures], ones, buffer) : null;
    const counter = (zero: Tensor) => buffer(zero.cast('int32'));
    this.numBatchesTracked = trackRunningStats ? make([], zeros, counter) : null;
  }

  /** Keeps the shape and the dtype of `x`. In training mode it updates the running statistics. */
  forward(x: Tensor): Tensor;
  forward(x: Tensor, ...extra: unknown[]): Tensor {
    const layer = `BatchNorm${this.#rank}d`;
    refuseExtra(layer, extra, 'Set its mode with train() or eval().');
    checkEach(layer, TENSOR, { x });
    if (!(this.#rank === 1 ? [2, 3] : [4]).includes(x.ndim) || x.shape[1] !== this.#channels) {
      const start = `[batch, ${this.#channels}`;
      const wanted = this.#rank === 1 ? `${start}] or ${start}, length]` : `${start}, height, width]`;
      throw new ShapeError(`${layer}: the input must be ${wanted}, but is ${formatShape(x.shape)}`);
    }
    const { runningMean, runningVar, numBatchesTracked, weight, bias, eps } = this;
    if (!numBatchesTracked) return batchNorm(x, null, null, weight, bias, { eps, training: true });
    if (!this.training) return batchNorm(x, runningMean, runningVar, weight, bias, { eps });
    return scope(() => {
      const batches = numBatchesTracked.add(1);
      const momentum = this.momentum ?? batches.cast(x.dtype === 'float64' ? x.dtype : 'float32').reciprocal();
      const y = batchNorm(x, runningMean, runningVar, weight, bias, { eps, momentum, training: true });
      numBatchesTracked.assign(batches);
      return y;
    });
  }

  protected override members(): Iterable<[string, unknown]> {
    return Array.from(super.members(), ([name, member]) => [SAVED_NAMES.get(name) ?? name, member]);
  }
}

/** Normalises each channel of `[batch, channels]` or `[batch, channels, length]` over the batch, then scales and shifts it. */
export class BatchNorm1d extends BatchNorm {
  constructor(numFeatures: number, options: BatchNormLayerOptions = {}) {
    super(1, numFeatures, options);
  }
}

/** As {@link BatchNorm1d}, for `[batch, channels, height, width]`. */
export class BatchNorm2d extends BatchNorm {
  constructor(numFeatures: number, options: BatchNormLayerOptions = {}) {
    super(2, numFeatures, options);
  }
}
