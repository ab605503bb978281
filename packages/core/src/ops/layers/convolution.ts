import { scalarTypeOf } from '../../data/dtype.js';
import { scope } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { autocast } from '../autocast.js';
import { cast } from '../unary.js';
import { squeeze, unsqueeze } from '../view.js';
import { convolveImages } from './convolution-gradients.js';
import { type ConvolutionOptions, type ConvolutionProblem, checkConvolution } from './convolution-problem.js';
import { ONE_BY_ONE } from './windows.js';

/** Slides `weight`, `[out, in / groups, length]`, over `x`, `[batch, in, length]` or `[in, length]`, and adds `bias`. */
export function conv1d(x: Tensor, weight: Tensor, bias?: Tensor | null, options: ConvolutionOptions = {}): Tensor {
  return scope(() => convolveAlong(1, ...autocast(x, weight, bias ?? undefined), options));
}

/** As {@link conv1d}, with a height and a width in place of each length. */
export function conv2d(x: Tensor, weight: Tensor, bias?: Tensor | null, options: ConvolutionOptions = {}): Tensor {
  return scope(() => convolveAlong(2, ...autocast(x, weight, bias ?? undefined), options));
}

function convolveAlong(axes: 1 | 2, x: Tensor, weight: Tensor, bias: Tensor | undefined, options: ConvolutionOptions) {
  const problem = checkConvolution(axes, x, weight, bias, options);
  if (axes === 2) return convolve(x, problem);
  // A signal is an image of one row.
  const row = convolve(unsqueeze(x, -2), {
    ...problem,
    weight: unsqueeze(weight, -2),
    slides: [ONE_BY_ONE, ...problem.slides],
    padding: [[0, 0], ...problem.padding],
  });
  return squeeze(row, -2);
}

function convolve(x: Tensor, problem: ConvolutionProblem): Tensor {
  const type = scalarTypeOf(problem.dtype);
  const asFactor = (side: Tensor) => (scalarTypeOf(side.dtype) === type ? side : cast(side, type));
  const batch = x.ndim === 3 ? unsqueeze(x, 0) : x;
  const result = convolveImages(asFactor(batch), { ...problem, weight: asFactor(problem.weight) });
  return batch === x ? result : squeeze(result, 0);
}
