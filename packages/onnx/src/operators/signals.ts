import { ShapeError, stack, type Tensor, tensor } from '@tensorloom/core';
import { formatShape, range } from '@tensorloom/core/toolkit';
import { type Complex, fft, ifft, irfft, rfft } from '@tensorloom/numerics';
import { elementType, flag, float } from '../definition/attributes.js';
import { type NodeContext, type OperatorTable, operator } from '../definition/operator.js';
import type { ElementType } from '../file/element-types.js';
import { FLOATS, fromFront, positions, sliceAlong } from './common.js';

/** ONNX gives a signal a last axis, with its real part and perhaps its imaginary one. */
function partsOf(x: Tensor): Complex | Tensor {
  const count = x.shape.at(-1);
  if (count === 1) return x.slice('...', 0);
  if (count === 2) return { re: x.slice('...', 0), im: x.slice('...', 1) };
  throw new ShapeError(`the last axis of a signal must have length 1 or 2, but its shape is ${formatShape(x.shape)}`);
}

function transform(x: Tensor, axis: number, n: number | undefined, isInverse: boolean, isOneSided: boolean): Tensor {
  const [signal, options] = [partsOf(x), { axis: fromFront(axis, x.ndim), n }];
  if (isInverse && isOneSided) return irfft(signal, options).unsqueeze(-1);
  const isHalved = isOneSided && !('re' in signal);
  const { re, im } = isHalved ? rfft(signal as Tensor, options) : (isInverse ? ifft : fft)(signal, options);
  const spectrum = stack([re, im], -1);
  if (!isOneSided || isHalved) return spectrum;
  return sliceAlong(spectrum, options.axis, [0, Math.floor(re.shape[options.axis] / 2) + 1]);
}

const dft = (since: number, defaultAxis: number) =>
  operator({
    since,
    inputs: ['tensor', 'number?', 'number?'],
    attributes: { inverse: flag(false), onesided: flag(false) },
    formerAttributes: { axis: 2 },
    accepts: FLOATS,
    run: ([x, n, axis = defaultAxis], { inverse, onesided }) => transform(x, axis, n, inverse, onesided),
  });

function table(values: number[], type: ElementType, { device }: NodeContext): Tensor {
  return tensor((type === 'float64' ? Float64Array : Float32Array).from(values), { device });
}

const WINDOW = { output_datatype: elementType('float32'), periodic: flag(true) };

/** A sum of cosines, whose weights may depend on the attributes. */
const cosineWindow = (since: number, weights: number[], own: Record<string, ReturnType<typeof float>> = {}) =>
  operator({
    since,
    inputs: ['number'],
    attributes: { ...own, ...WINDOW },
    yields: ({ output_datatype }) => output_datatype,
    run([size], values, node) {
      const { alpha = weights[0], beta = weights[1] } = values as { alpha?: number; beta?: number };
      const turn = (2 * Math.PI) / (values.periodic ? size : size - 1);
      const at = (i: number) => alpha - beta * Math.cos(turn * i) + (weights[2] ?? 0) * Math.cos(2 * turn * i);
      return table(range(size).map(at), values.output_datatype, node);
    },
  });

const toMel = (hertz: number) => 2595 * Math.log10(1 + hertz / 700);
const toHertz = (mel: number) => 700 * (10 ** (mel / 2595) - 1);

export const SIGNALS: OperatorTable = {
  DFT: [dft(17, 1), dft(20, -2)],
  STFT: operator({
    inputs: ['tensor', 'number', 'frozen?', 'number?'],
    attributes: { onesided: flag(true) },
    accepts: FLOATS,
    run([given, step, window, size], { onesided }, { device }) {
      // PyTorch exports a real signal without its last axis.
      const x = given.ndim === 2 ? given.unsqueeze(2) : given;
      const length = size ?? window?.size ?? x.shape[1];
      if (length > x.shape[1]) throw new ShapeError(`frames of ${length} do not fit in ${x.shape[1]} samples`);
      const starts = positions(1 + Math.floor((x.shape[1] - length) / step), device).mul(step);
      const frames = x.take(starts.unsqueeze(1).add(positions(length, device)), 1);
      return transform(window ? frames.mul(window.unsqueeze(1)) : frames, 2, undefined, false, onesided);
    },
  }),
  HannWindow: cosineWindow(17, [0.5, 0.5]),
  HammingWindow: [
    cosineWindow(17, [25 / 46, 21 / 46]),
    cosineWindow(29, [], { alpha: float(0.54), beta: float(0.46) }),
  ],
  BlackmanWindow: cosineWindow(17, [0.42, 0.5, 0.08]),
  MelWeightMatrix: operator({
    inputs: ['number', 'number', 'number', 'number', 'number'],
    attributes: { output_datatype: elementType('float32') },
    yields: ({ output_datatype }) => output_datatype,
    run([bands, length, rate, lowest, highest], { output_datatype }, node) {
      const step = (toMel(highest) - toMel(lowest)) / (bands + 2);
      const edges = range(bands + 2).map((i) => Math.floor(((length + 1) * toHertz(toMel(lowest) + i * step)) / rate));
      const weightOf = (bin: number, band: number) => {
        const [low, centre, high] = edges.slice(band);
        if (bin === centre) return 1;
        return Math.max(0, bin < centre ? (bin - low) / (centre - low) : (high - bin) / (high - centre));
      };
      const bins = Math.floor(length / 2) + 1;
      const weights = range(bins).flatMap((bin) => range(bands).map((band) => weightOf(bin, band)));
      return table(weights, output_datatype, node).reshape([bins, bands]);
    },
  }),
};
