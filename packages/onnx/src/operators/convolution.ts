import { concat, type Tensor } from '@tensorloom/core';
import { range } from '@tensorloom/core/toolkit';
import { conv1d, conv2d, convTranspose1d, convTranspose2d } from '@tensorloom/nn';
import { ignored, int, ints, oneOf } from '../definition/attributes.js';
import { type OperatorTable, operator, type ValuesOf } from '../definition/operator.js';
import { FLOATS, padAlong, sliceAlong, widened, withTrailing } from './common.js';
import { countWindows, type Slide, sharePadding, slidesOf, WINDOW } from './windows.js';

export const CONVOLUTION = { ...WINDOW, group: int(1), kernel_shape: ignored };

const stepsOf = (slides: readonly Slide[]) => ({
  stride: slides.map(({ stride }) => stride),
  dilation: slides.map(({ dilation }) => dilation),
});

const addBias = (y: Tensor, bias?: Tensor) => (bias ? y.add(withTrailing(bias, y.ndim - 2)) : y);

function slide(x: Tensor, weight: Tensor, bias: Tensor | undefined, slides: readonly Slide[], groups: number): Tensor {
  if (slides.length <= 2) {
    // The kernels pad both sides alike, so only what one side has more is copied.
    const padding = slides.map(({ before, after }) => Math.max(0, Math.min(before, after)));
    const padded = slides.reduce(
      (y, { before, after }, i) => padAlong(y, 2 + i, [before - padding[i], after - padding[i]]),
      x,
    );
    return (slides.length === 1 ? conv1d : conv2d)(padded, weight, bias, { ...stepsOf(slides), padding, groups });
  }
  // Each tap along the first axis is a convolution with one axis fewer, which takes that axis as part of its batch.
  const [first, ...rest] = slides;
  const [batch, count] = [x.shape[0], countWindows(first)];
  const padded = padAlong(x, 2, [first.before, first.after]).transpose(1, 2);
  const parts = range(first.taps).map((tap) => {
    const start = tap * first.dilation;
    const planes = sliceAlong(padded, 1, [start, start + (count - 1) * first.stride + 1, first.stride]);
    const items = widened(planes.reshape([batch * count, ...planes.shape.slice(2)]));
    return slide(items, widened(sliceAlong(weight, 2, tap)), undefined, rest, groups);
  });
  const sum = parts.reduce((a, b) => a.add(b));
  return addBias(sum.reshape([batch, count, ...sum.shape.slice(1)]).transpose(1, 2), bias);
}

export function convolve(x: Tensor, weight: Tensor, bias: Tensor | undefined, values: ValuesOf<typeof CONVOLUTION>) {
  return slide(x, weight, bias, slidesOf(x.shape.slice(2), weight.shape.slice(2), values), values.group);
}

/** A transposed convolution before it is cropped, as a convolution of x with zeros between its elements. */
function spreadByZeros(x: Tensor, weight: Tensor, slides: readonly Slide[], groups: number): Tensor {
  const spaced = slides.reduce((y, { length, stride }, i) => {
    const runs = padAlong(y.unsqueeze(3 + i), 3 + i, [0, stride - 1]).reshape(y.shape.with(2 + i, length * stride));
    return padAlong(runs, 2 + i, [0, 1 - stride]);
  }, x);
  const [inputs, outputs, ...kernel] = weight.shape;
  const swapped = weight
    .reshape([groups, inputs / groups, outputs, ...kernel])
    .transpose(1, 2)
    .reshape([groups * outputs, inputs / groups, ...kernel]);
  const full = slides.map((each, i) => {
    const margin = each.extent - 1;
    return { ...each, length: spaced.shape[2 + i], stride: 1, before: margin, after: margin };
  });
  return slide(spaced, swapped.flip(range(kernel.length).map((i) => 2 + i)), undefined, full, groups);
}

export const CONVOLUTIONS: OperatorTable = {
  Conv: operator({
    inputs: ['tensor', 'tensor', 'tensor?'],
    attributes: CONVOLUTION,
    accepts: FLOATS,
    run: ([x, weight, bias], values) => convolve(x, weight, bias, values),
  }),
  ConvTranspose: operator({
    inputs: ['tensor', 'tensor', 'tensor?'],
    attributes: { ...CONVOLUTION, output_padding: ints([]), output_shape: ints(null) },
    accepts: FLOATS,
    run([x, weight, bias], values) {
      const { auto_pad, group: groups, output_padding, output_shape } = values;
      const rank = x.ndim - 2;
      // Here `before` and `after` are what is cut from the full result.
      const slides = slidesOf(x.shape.slice(2), weight.shape.slice(2), values).map((each, i) => {
        const added = output_padding[i] ?? 0;
        const whole = (each.length - 1) * each.stride + each.extent + added;
        const wanted = output_shape?.at(i - rank) ?? (auto_pad.startsWith('SAME') ? each.length * each.stride : null);
        if (wanted === null) return { ...each, after: each.after - added };
        const { before } = sharePadding(Math.max(whole - wanted, 0), auto_pad === 'SAME_UPPER');
        return { ...each, before, after: whole - added - before - wanted };
      });
      const options = { ...stepsOf(slides), groups };
      const spread = [convTranspose1d, convTranspose2d].at(rank - 1);
      const outputPadding = slides.map(({ before, after }) => before - after);
      if (spread && slides.every(({ stride }, i) => outputPadding[i] >= 0 && outputPadding[i] < stride)) {
        return spread(x, weight, bias, { ...options, padding: slides.map(({ before }) => before), outputPadding });
      }
      const whole = spread?.(x, weight, null, options) ?? spreadByZeros(x, weight, slides, groups);
      return addBias(
        slides.reduce((y, { before, after }, i) => padAlong(y, 2 + i, [0 - before, 0 - after]), whole),
        bias,
      );
    },
  }),
  CausalConvWithState: operator({
    inputs: ['tensor', 'tensor', 'tensor?', 'tensor?'],
    attributes: { dilation: int(1), activation: oneOf('none', 'silu', 'swish') },
    accepts: FLOATS,
    outputs: 2,
    run([x, weight, bias, state], { dilation, activation }) {
      const [, groups, length] = x.shape;
      const history = state ? concat([state, x], 2) : padAlong(x, 2, [(weight.shape[2] - 1) * dilation, 0]);
      const y =
        length === 0 ? x : conv1d(widened(history), widened(weight), bias && widened(bias), { dilation, groups });
      return [activation === 'none' ? y : y.silu(), sliceAlong(history, 2, [length])];
    },
  }),
};
