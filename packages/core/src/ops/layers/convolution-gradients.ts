import { scalarTypeOf } from '../../data/dtype.js';
import type { Layout } from '../../data/layout.js';
import { sizeOf } from '../../data/shape.js';
import { constant, load } from '../../kernel/formula/term.js';
import { gradientDTypeOf, widelyDifferentiated } from '../../tensor/precision.js';
import { scope } from '../../tensor/scope.js';
import type { Value } from '../../tensor/storage.js';
import { isTracked, recordGradient } from '../../tensor/tape.js';
import { Tensor } from '../../tensor/tensor.js';
import { evaluateReduction } from '../evaluate.js';
import { assemble, type Piece, selectRegion } from '../region.js';
import { reshape, slice } from '../view.js';
import { launchConvolution, launchWeightGradient } from './convolution-kernels.js';
import type { ConvolutionProblem, ConvolutionSettings } from './convolution-problem.js';
import { convolveInPrimitives } from './convolution-products.js';
import { extentOf, type Slide } from './windows.js';

// A convolution, the gradient of its input and that of its weight are each other's gradients. So derivatives of any order
// run on the same two kernels, and nothing is saved but x and the weight.

/** `x` is `[batch, channels, height, width]`, and loads as the same type as the weight and the result. */
export function convolveImages(x: Tensor, problem: ConvolutionProblem): Tensor {
  const result = suitsKernel(x, problem) ? launchConvolution(x, problem) : undefined;
  if (!result) return convolveInPrimitives(x, problem);

  const [input, weight, bias] = [x.value, problem.weight.value, problem.bias?.value];
  recordGradient({
    inputs: bias ? [input, weight, bias] : [input, weight],
    outputs: [result.value],
    saved: savedOf(input, weight),
    backward: ([g], wanted) => [
      wanted[0] ? inputGradient(g, new Tensor(weight), problem, input) : undefined,
      wanted[1] ? weightGradient(new Tensor(input), g, problem, weight) : undefined,
      ...(bias && wanted[2] ? [biasGradient(g, bias)] : []),
    ],
  });
  return result;
}

/** A kernel finds places in the padded image with 32-bit integers. */
const FARTHEST = 2 ** 28;

function suitsKernel(x: Tensor, { weight, slides, padding }: ConvolutionProblem): boolean {
  // The windows are then x itself, and a plain product reads it fastest.
  const isPointwise = slides.every(({ taps, stride }) => taps === 1 && stride === 1) && !padding.flat().some(Boolean);
  const distances = [...padding.flat(), ...slides.flatMap(({ stride, dilation }) => [stride, dilation])];
  return !isPointwise && x.size > 0 && weight.size > 0 && Math.max(...distances) < FARTHEST;
}

/** Each factor's gradient needs the other. */
function savedOf(a: Value, b: Value): Value[] {
  return [...(isTracked(a) ? [b] : []), ...(isTracked(b) ? [a] : [])];
}

function biasGradient(g: Tensor, bias: Value): Tensor {
  const dtype = gradientDTypeOf(bias);
  return evaluateReduction('grad', 'sum', load(g.value), { axes: [0, 2, 3], dtype, resultShape: bias.shape });
}

function weightGradient(x: Tensor, g: Tensor, settings: ConvolutionSettings, like: Value): Tensor {
  const result = launchWeightGradient(x, g, settings, gradientDTypeOf(like));
  const [input, cotangent] = [x.value, g.value];
  const { slides, padding, groups } = settings;
  const { dtype } = g;
  recordGradient({
    inputs: [input, cotangent],
    outputs: [result.value],
    saved: savedOf(input, cotangent),
    backward: ([weight], wanted) => [
      wanted[0] ? inputGradient(new Tensor(cotangent), weight, settings, input) : undefined,
      wanted[1] ? convolveImages(new Tensor(input), { op: 'grad', weight, dtype, slides, padding, groups }) : undefined,
    ],
  });
  return result;
}

/**
 * Taps that are a whole number of strides apart read the same elements of x, and form a phase. These are `count` neighbouring
 * phases with equally many taps: the first begins at tap `first`, and each has every `period`th tap.
 */
interface Phases {
  readonly first: number;
  readonly count: number;
  readonly period: number;
  /** How a phase's taps, reversed, slide over the cotangent. */
  readonly slide: Slide;
}

function phasesOf({ taps, stride, dilation }: Slide): Phases[] {
  let period = 1;
  while (period < taps && (period * dilation) % stride !== 0) period++;
  const [each, longer] = [Math.floor(taps / period), taps % period];
  const spacing = period < taps ? (period * dilation) / stride : 1;
  const slideOf = (length: number) => ({ taps: length, stride: 1, dilation: spacing });
  const shorter = { first: longer, count: period - longer, period, slide: slideOf(each) };
  return longer > 0 ? [{ first: 0, count: longer, period, slide: slideOf(each + 1) }, shorter] : [shorter];
}

/** The shape, device and dtype that a result is to have. A value has them. */
interface Like extends Pick<Value, 'shape'> {
  readonly storage: Pick<Value['storage'], 'device' | 'dtype'>;
}

/** The cotangent, convolved with the reversed weight. With a stride each phase is a channel of its own, so no zeros are multiplied. */
export function inputGradient(g: Tensor, weight: Tensor, settings: ConvolutionSettings, like: Like): Tensor {
  const { slides, padding, groups } = settings;
  const { device, dtype } = like.storage;
  const [batch, channels, ...size] = like.shape;
  const [downward, sideways] = slides.map(phasesOf);
  /** `trimmed` elements of the result are left out at each end. */
  const convolvePhases = (both: readonly Phases[], trimmed = padding.map(() => [0, 0] as readonly number[])) => {
    const zeros = both.map(({ slide }, axis) => trimmed[axis].map((count) => extentOf(slide) - 1 - count));
    const crops = zeros.map(
      ([before, after], axis) => [Math.max(0, -before), g.shape[2 + axis] + Math.min(0, after)] as const,
    );
    return convolveImages(slice(g, null, null, ...crops), {
      op: 'grad',
      weight: reversed(weight, groups, both),
      dtype,
      groups,
      slides: both.map(({ slide }) => slide),
      padding: zeros.map(([before, after]) => [Math.max(0, before), Math.max(0, after)]),
    });
  };

  return scope(() => {
    if (slides.every(({ stride }) => stride === 1)) return convolvePhases([downward[0], sideways[0]], [...padding]);
    const pairs = downward.flatMap((down) => sideways.map((across) => [down, across]));
    const pieces = pairs.map((both) => interleaved(convolvePhases(both), channels, both, slides));
    const shape = [batch, channels, ...size.map((length, axis) => padding[axis][0] + length + padding[axis][1])];
    const hasGaps = pieces.reduce((count, { value }) => count + sizeOf(value.shape), 0) < sizeOf(shape);
    const padded = assemble({ device, dtype, shape }, pieces, hasGaps ? constant(0, scalarTypeOf(dtype)) : undefined);
    return slice(padded, null, null, ...padding.map(([before], axis) => [before, before + size[axis]] as const));
  });
}

/** The weight that leads from the outputs back to each phase of each input. */
function reversed(weight: Tensor, groups: number, both: readonly Phases[]): Tensor {
  const [outputs, inputs] = [weight.shape[0] / groups, weight.shape[1]];
  const taps = both.map(({ slide }) => slide.taps);
  const region = ({ strides: [byOutput, byInput, ...byTap], offset }: Layout): Layout => ({
    shape: [groups, inputs, ...both.map(({ count }) => count), outputs, ...taps],
    strides: [
      byOutput * outputs,
      byInput,
      ...byTap,
      byOutput,
      ...both.map(({ period }, axis) => -period * byTap[axis]),
    ],
    offset: both.reduce(
      (sum, { first, period }, axis) => sum + (first + (taps[axis] - 1) * period) * byTap[axis],
      offset,
    ),
  });
  const result = reshape(selectRegion(weight.value, region), [-1, outputs, ...taps]);
  // A transposed convolution learns through this copy, so its gradient must be as wide as the weight's.
  if (widelyDifferentiated.has(weight.value.storage)) widelyDifferentiated.add(result.value.storage);
  return result;
}

/** The place of those phases' gradients in the padded input. */
function interleaved(sums: Tensor, channels: number, both: readonly Phases[], slides: readonly Slide[]): Piece {
  const shape = [sums.shape[0], channels, ...both.map(({ count }) => count), ...sums.shape.slice(2)];
  const region = ({ strides: [byItem, byChannel, ...byPixel], offset }: Layout): Layout => {
    const byPhase = slides.map(({ dilation }, axis) => dilation * byPixel[axis]);
    return {
      shape,
      strides: [byItem, byChannel, ...byPhase, ...slides.map(({ stride }, axis) => stride * byPixel[axis])],
      offset: both.reduce((sum, { first }, axis) => sum + first * byPhase[axis], offset),
    };
  };
  return { value: reshape(sums, shape).value, region };
}
