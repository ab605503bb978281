import { arange, isTensor, ShapeError, type Tensor } from '@tensorloom/core';
import { checkEach, checkRules, formatShape, RULES } from '@tensorloom/core/toolkit';
import { checkAxis, checkTensor, inFullPrecision } from '../operation.js';
import { type Complex, rfft } from './fft.js';

/** Options of `stft`. */
export interface StftOptions {
  /** The samples in a frame. */
  readonly nFft: number;
  /** The samples from one frame to the next. By default a quarter of a frame. */
  readonly hopLength?: number;
  /** The weights of a frame's samples. A shorter one lies in the middle of the frame. By default they are all 1. */
  readonly window?: Tensor;
  /** By default frame t is centred on sample t · hopLength, and the signal is mirrored at its ends. With `false` it starts there. */
  readonly center?: boolean;
}

/** The short-time Fourier transform of real signals along the last axis, as [...batch, ⌊nFft / 2⌋ + 1, frames]. */
export function stft(x: Tensor, options: StftOptions): Complex {
  checkAxis('stft', -1, checkTensor('stft', x));
  const rules = {
    nFft: RULES.count,
    hopLength: RULES.count,
    window: ['a tensor', isTensor],
    center: RULES.flag,
  } as const;
  checkRules('stft', options, rules);
  checkEach('stft', RULES.count, { nFft: options.nFft });
  const { nFft, hopLength = Math.max(1, Math.floor(nFft / 4)), window, center = true } = options;
  if (window && (window.ndim !== 1 || window.size > nFft || window.size === 0)) {
    throw new ShapeError(`stft: the window must hold 1 to ${nFft} weights, but has shape ${formatShape(window.shape)}`);
  }
  const [length, margin] = [x.shape[x.ndim - 1], center ? Math.floor(nFft / 2) : 0];
  const least = center ? margin + 1 : nFft;
  if (length < least) throw new ShapeError(`stft: frames of ${nFft} need at least ${least} samples, not ${length}`);
  const count = 1 + Math.floor((length + 2 * margin - nFft) / hopLength);

  return inFullPrecision(window ? [x, window] : [x], (x, window?: Tensor) => {
    const indices = { dtype: 'int32', device: x.device } as const;
    const margins = x.shape.map((_, axis): [number, number] => (axis === x.ndim - 1 ? [margin, margin] : [0, 0]));
    const places = arange(0, count * hopLength, hopLength, indices)
      .unsqueeze(1)
      .add(arange(nFft, indices));
    const frames = x.pad(margins, 'reflect').take(places, -1, { outOfRange: 'ignore' });
    const { re, im } = rfft(window ? frames.mul(centred(window, nFft)) : frames);
    return { re: re.transpose(), im: im.transpose() };
  });
}

function centred(window: Tensor, length: number): Tensor {
  const before = Math.floor((length - window.size) / 2);
  return window.size === length ? window : window.pad([[before, length - window.size - before]]);
}
