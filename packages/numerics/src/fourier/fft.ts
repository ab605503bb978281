import { ArgumentError, arange, isTensor, ShapeError, stack, type Tensor, where } from '@tensorloom/core';
import { checkRules, describe, formatShape, RULES, range, sizeOf } from '@tensorloom/core/toolkit';
import { checkAxis, checkTensor, extended, inFullPrecision } from '../operation.js';
import type { Sign } from './roots.js';
import { transform } from './transform.js';

/** A complex tensor: two real ones of the same shape. */
export interface Complex {
  readonly re: Tensor;
  readonly im: Tensor;
}

/** Options of the Fourier transforms. */
export interface FftOptions {
  /** The length of the signal. The input is cut, or filled up with zeros, to suit it. */
  readonly n?: number;
  /** By default the last. */
  readonly axis?: number;
}

/** The discrete Fourier transform of a complex or real signal of any length, in n log n. */
export function fft(x: Complex | Tensor, options: FftOptions = {}): Complex {
  return complexTransform('fft', x, options, -1);
}

/** The inverse of `fft`. It divides by n. */
export function ifft(x: Complex | Tensor, options: FftOptions = {}): Complex {
  return complexTransform('ifft', x, options, 1);
}

/** The first ⌊n / 2⌋ + 1 frequencies of a real signal. The others are their conjugates. */
export function rfft(x: Tensor, options: FftOptions = {}): Complex {
  const { axis, n } = checkSignal('rfft', checkTensor('rfft', x), options, (length) => length);
  return inFullPrecision([x], (x) => {
    const spectrum = transform(pack([x], axis, n), -1);
    return unpack(spectrum.slice(null, null, [0, Math.floor(n / 2) + 1]), x, axis);
  });
}

/** The inverse of `rfft`. From m frequencies it gives 2 · (m − 1) samples, so a signal of odd length needs `n`. */
export function irfft(x: Complex | Tensor, options: FftOptions = {}): Tensor {
  const parts = partsOf('irfft', x);
  const { axis, n } = checkSignal('irfft', parts[0], options, (length) => 2 * (length - 1));
  return inFullPrecision(parts, (...parts) => {
    const [{ dtype, device }] = parts;
    // Each frequency also stands for its conjugate, unless it is its own.
    const twice = arange(0, 2 * n, 2, { dtype: 'int32', device });
    const counts = where(twice.remainder(n).equal(0), 1, 2).cast(dtype);
    const half = parts.map((part) => cut(part, axis, Math.floor(n / 2) + 1));
    return unpack(transform(pack(half, axis, n).mul(counts), 1, 1 / n), parts[0], axis).re;
  });
}

function complexTransform(op: string, x: Complex | Tensor, options: FftOptions, sign: Sign): Complex {
  const parts = partsOf(op, x);
  const { axis, n } = checkSignal(op, parts[0], options, (length) => length);
  return inFullPrecision(parts, (...parts) =>
    unpack(transform(pack(parts, axis, n), sign, sign < 0 ? 1 : 1 / n), parts[0], axis),
  );
}

function partsOf(op: string, x: Complex | Tensor): Tensor[] {
  if (isTensor(x)) return [x];
  if (!isTensor(x?.re) || !isTensor(x.im)) {
    throw new ArgumentError(`${op}: expected a tensor, or { re, im } with two, not ${describe(x)}`);
  }
  if (String(x.re.shape) === String(x.im.shape)) return [x.re, x.im];
  throw new ShapeError(`${op}: re has shape ${formatShape(x.re.shape)}, but im has ${formatShape(x.im.shape)}`);
}

function checkSignal(op: string, x: Tensor, options: FftOptions, usualLength: (length: number) => number) {
  checkRules(op, options, { n: RULES.count, axis: ['an integer', Number.isInteger] });
  const axis = checkAxis(op, options.axis ?? -1, x);
  const { n = usualLength(x.shape[axis]) } = options;
  if (n < 1) throw new ShapeError(`${op}: axis ${axis} of shape ${formatShape(x.shape)} is too short for a signal`);
  return { axis, n };
}

/** At most the first `length` elements along the axis. */
function cut(x: Tensor, axis: number, length: number): Tensor {
  return x.slice(...range(axis).map(() => null), [0, length]);
}

/** [batch, parts, n], with all other axes in the batch. */
function pack(parts: readonly Tensor[], axis: number, n: number): Tensor {
  const rows = parts.map((part) => {
    const kept = cut(part, axis, n).transpose(axis, -1);
    return kept.reshape([sizeOf(kept.shape.slice(0, -1)), kept.shape[kept.ndim - 1]]);
  });
  return extended(rows.length === 1 ? rows[0].unsqueeze(1) : stack(rows, 1), 2, n);
}

/** The reverse of `pack`, for a result with the other axes of `input`. */
function unpack(packed: Tensor, input: Tensor, axis: number): Complex {
  const shape = input.transpose(axis, -1).shape.with(-1, packed.shape[2]);
  const [re, im] = [0, 1].map((part) => packed.slice(null, part).reshape(shape).transpose(axis, -1));
  return { re, im };
}
