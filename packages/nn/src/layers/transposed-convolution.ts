import { ShapeError, type Tensor, type Variable } from '@tensorloom/core';
import {
  checkPerAxis,
  checkTransposedOptions,
  convTranspose1d,
  convTranspose2d,
  type PerAxis,
  type TransposedConvolutionOptions,
} from '@tensorloom/core/fused';
import { checkEach, RULES, sizeOf, TENSOR } from '@tensorloom/core/toolkit';
import { Module } from '../module.js';
import { refuseExtra } from './extra-arguments.js';
import { type LayerOptions, parameterMaker, uniform } from './parameter.js';

/** Options of {@link ConvTranspose1d} and {@link ConvTranspose2d}. */
export interface ConvTransposeOptions extends TransposedConvolutionOptions, LayerOptions {
  /** Default: `true`. */
  bias?: boolean;
}

abstract class TransposedConvolution extends Module {
  /** `[inChannels, outChannels / groups, ...kernelSize]` */
  readonly weight: Variable;
  /** `[outChannels]` */
  readonly bias: Variable | null;
  readonly #rank: 1 | 2;
  readonly #options: TransposedConvolutionOptions;

  constructor(
    rank: 1 | 2,
    inChannels: number,
    outChannels: number,
    kernelSize: PerAxis,
    options: ConvTransposeOptions,
  ) {
    super();
    const layer = `ConvTranspose${rank}d`;
    checkEach(layer, RULES.count, { inChannels, outChannels });
    const taps = checkPerAxis(layer, 'kernelSize', kernelSize, rank, 1);
    const parameter = parameterMaker(layer, options, [
      'stride',
      'padding',
      'outputPadding',
      'dilation',
      'groups',
      'bias',
    ]);
    const { stride, padding, outputPadding, dilation, groups = 1, bias = true } = options;
    this.#rank = rank;
    this.#options = { stride, padding, outputPadding, dilation, groups };
    checkTransposedOptions(layer, taps, this.#options);
    if (inChannels % groups !== 0 || outChannels % groups !== 0) {
      throw new ShapeError(
        `${layer}: ${inChannels} and ${outChannels} channels must both divide into ${groups} groups`,
      );
    }
    const window = [outChannels / groups, ...taps];
    const initializer = uniform(1 / Math.sqrt(sizeOf(window)));
    this.weight = parameter([inChannels, ...window], initializer);
    this.bias = bias ? parameter([outChannels], initializer) : null;
    // These are read-only, so that a new value is an error and not lost.
    for (const [name, value] of Object.entries(this.#options))
      Object.defineProperty(this, name, { value, configurable: true });
  }

  /** `[batch, inChannels, ...lengths]` to `[batch, outChannels, ...lengths]`. The batch axis may be left out. */
  forward(x: Tensor): Tensor;
  forward(x: Tensor, ...extra: unknown[]): Tensor {
    const layer = `ConvTranspose${this.#rank}d`;
    refuseExtra(layer, extra, 'The option outputPadding decides the size of the result.');
    checkEach(layer, TENSOR, { x });
    return (this.#rank === 1 ? convTranspose1d : convTranspose2d)(x, this.weight, this.bias, this.#options);
  }
}

/** Undoes the change of shape of a {@link Conv1d}, so that a stride lengthens its input. Its parameters start as PyTorch's do. */
export class ConvTranspose1d extends TransposedConvolution {
  constructor(inChannels: number, outChannels: number, kernelSize: PerAxis, options: ConvTransposeOptions = {}) {
    super(1, inChannels, outChannels, kernelSize, options);
  }
}

/** As {@link ConvTranspose1d}, over a height and a width. */
export class ConvTranspose2d extends TransposedConvolution {
  constructor(inChannels: number, outChannels: number, kernelSize: PerAxis, options: ConvTransposeOptions = {}) {
    super(2, inChannels, outChannels, kernelSize, options);
  }
}
