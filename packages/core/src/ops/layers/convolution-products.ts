import { bytesPerElement, scalarTypeOf } from '../../data/dtype.js';
import { range, sizeOf } from '../../data/shape.js';
import { load, type Term } from '../../kernel/formula/term.js';
import { scope } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { evaluateReduction } from '../evaluate.js';
import { concat, pad } from '../join.js';
import { multiply } from '../matmul.js';
import { contiguous, narrow, permute, reshape, unsqueeze } from '../view.js';
import type { ConvolutionProblem } from './convolution-problem.js';
import { countWindows, extentOf, ONE_BY_ONE, windowsOf } from './windows.js';

// Convolution in primitives: the windows are copied out as the columns of a matrix.

/** The most bytes of windows that are copied out at a time. */
const MAX_COLUMN_BYTES = 2 ** 26;
/** With fewer windows than this, one item of a batch leaves most of a product's tile empty. */
const ENOUGH_WINDOWS = 64;
/** Up to this many outputs for each input channel, a product would not repay the copying of its windows. */
const MAX_DEPTHWISE_OUTPUTS = 4;

/** `x` has a batch. */
export function convolveInPrimitives(x: Tensor, problem: ConvolutionProblem): Tensor {
  const { weight, padding, groups } = problem;
  const isDepthwise = groups > 1 && weight.shape[1] === 1 && weight.shape[0] <= groups * MAX_DEPTHWISE_OUTPUTS;
  return scope(() => {
    const padded = padding.flat().some(Boolean) ? pad(x, [[0, 0], [0, 0], ...padding]) : x;
    return isDepthwise ? sumWindows(padded, problem) : multiplyInPieces(padded, problem);
  });
}

/** A depthwise convolution as one reduction, which reads the windows where they lie. */
function sumWindows(x: Tensor, { op, weight, bias, dtype, slides, groups }: ConvolutionProblem): Tensor {
  const type = scalarTypeOf(dtype);
  const [outputs, , ...taps] = weight.shape;
  const units = slides.map(() => 1);
  // The loops are [batch, groups, outputs in a group, ...taps, ...windows].
  const windows = unsqueeze(windowsOf(x, slides), 2);
  const kernel = reshape(weight, [groups, outputs / groups, ...taps, ...units]);
  const sums = evaluateReduction(op, 'sum', load(windows.value).cast(type).mul(load(kernel.value).cast(type)), {
    axes: taps.map((_, axis) => 3 + axis),
    dtype,
    epilogue: adding(bias && reshape(bias, [groups, outputs / groups, ...units, ...units])),
  });
  return reshape(sums, [x.shape[0], outputs, ...windows.shape.slice(-slides.length)]);
}

/** Cuts the batch, or failing that the first axis with several windows, until the windows of each piece are few enough. */
function multiplyInPieces(x: Tensor, problem: ConvolutionProblem): Tensor {
  const { slides, dtype } = problem;
  const axes = [0, ...slides.map((_, index) => 2 + index)];
  const along = [ONE_BY_ONE, ...slides];
  const counts = axes.map((axis, index) => countWindows(x.shape[axis], along[index]));
  const taps = sizeOf(slides.map((slide) => slide.taps));
  const bytes = sizeOf(counts) * x.shape[1] * taps * bytesPerElement(dtype);
  const room = Math.min(MAX_COLUMN_BYTES, x.device.info.limits.maxBufferSize);
  const cut = counts.findIndex((count) => count > 1);
  // Windows of one tap are no larger than x.
  if (bytes <= room || cut < 0 || taps === 1) return scope(() => multiplyWindows(x, problem));

  const [axis, slide, count] = [axes[cut], along[cut], counts[cut]];
  const most = Math.max(1, Math.floor((count * room) / bytes));
  const perPiece = Math.ceil(count / Math.ceil(count / most));
  return scope(() => {
    const pieces = range(Math.ceil(count / perPiece)).map((piece) => {
      const length = (Math.min(perPiece, count - piece * perPiece) - 1) * slide.stride + extentOf(slide);
      return multiplyInPieces(narrow(x, axis, piece * perPiece * slide.stride, length), problem);
    });
    return concat(pieces, axis);
  });
}

/** Makes each window a column, and multiplies each group's weights by its columns. */
function multiplyWindows(x: Tensor, { op, weight, bias, dtype, slides, groups }: ConvolutionProblem): Tensor {
  const [batch] = x.shape;
  const [outputs, ...window] = weight.shape;
  const windows = windowsOf(x, slides);
  const counts = windows.shape.slice(-slides.length);
  const rows = reshape(weight, [groups, outputs / groups, sizeOf(window)]);
  const addBias = adding(bias && reshape(bias, [groups, outputs / groups, 1]));
  const times = (columns: Tensor) => multiply(op, rows, columns, dtype, addBias);

  if (batch <= 1 || sizeOf(counts) >= ENOUGH_WINDOWS) {
    const product = times(reshape(windows, [batch, groups, sizeOf(window), sizeOf(counts)]));
    return reshape(product, [batch, outputs, ...counts]);
  }
  // The items of the batch stand side by side in one wide matrix.
  const sideBySide = permute(windows, range(windows.ndim).slice(1).toSpliced(window.length, 0, 0));
  const product = times(reshape(sideBySide, [groups, sizeOf(window), batch * sizeOf(counts)]));
  const byOutput = reshape(product, [outputs, batch, ...counts]);
  return contiguous(permute(byOutput, [1, 0, ...range(byOutput.ndim).slice(2)]));
}

export function adding(bias: Tensor | undefined): (sum: Term) => Term {
  return (sum) => (bias ? sum.add(load(bias.value).cast(sum.type)) : sum);
}
