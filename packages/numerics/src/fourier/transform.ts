import { concat, scope, stack, type Tensor } from '@tensorloom/core';
import { extended } from '../operation.js';
import { fourierMatrix, rootsOf, type Sign, times, twiddles } from './roots.js';

/** Each stage is a product with a Fourier matrix, so a larger radix trades dispatches for arithmetic. */
const LARGEST_RADIX = 32;
/** Up to here, a prime is cheaper as a stage of its own than by Bluestein's three longer transforms. */
const LARGEST_PRIME = 127;

/**
 * The discrete Fourier transform along the last axis, times `scale`. It takes [batch, 1, n] for real numbers or [batch, 2, n] for
 * complex ones, and gives the latter. It is linear and made of differentiable ops, so it needs no rule for its gradient.
 */
export function transform(x: Tensor, sign: Sign, scale = 1): Tensor {
  const radices = radicesOf(x.shape[2]);
  return radices ? byStages(x, radices, sign, scale) : byConvolution(x, sign, scale);
}

/** Few factors of n, of similar sizes. There are none if it has a large prime factor. */
function radicesOf(n: number): number[] | undefined {
  const primes: number[] = [];
  let rest = n;
  for (let prime = 2; prime <= LARGEST_PRIME; prime++) for (; rest % prime === 0; rest /= prime) primes.unshift(prime);
  if (rest > 1) return undefined;
  for (let count = 1; ; count++) {
    const radices = new Array<number>(count).fill(1);
    for (const prime of primes) radices[radices.indexOf(Math.min(...radices))] *= prime;
    if (radices.every((radix) => radix <= LARGEST_RADIX || primes.includes(radix))) return radices;
  }
}

/**
 * Stockham's form of the FFT, which needs no final reordering. Between stages the last axis is [what is left to transform, the
 * frequencies so far]. A stage transforms the leading digit of the first, and moves it to the front of the second.
 */
function byStages(x: Tensor, radices: readonly number[], sign: Sign, scale: number): Tensor {
  const [batch, , n] = x.shape;
  const options = { dtype: x.dtype, device: x.device };
  let [state, done] = [x, 1];
  for (const radix of radices) {
    const [before, rest] = [state, n / done / radix];
    state = scope(() => {
      const parts = before.shape[1];
      const matrix = fourierMatrix(radix, parts, sign, done === 1 ? scale : 1, options);
      const digits = before.reshape([batch, parts * radix, n / radix]);
      // Short transforms are one product for the whole batch, and not one for each signal.
      const spectra = radix === n ? digits.squeeze(2).matmul(matrix.transpose()) : matrix.matmul(digits);
      const moved = spectra.reshape([batch, 2, radix, rest, done]).transpose(2, 3);
      return (rest === 1 ? moved : times(moved, twiddles(rest, radix, sign, options))).reshape([batch, 2, n]);
    });
    if (before !== x) before.dispose();
    done *= radix;
  }
  return state;
}

/** Bluestein's algorithm: as j · k = (j² + k² − (k − j)²) / 2, the transform is a convolution with a chirp, which may be padded. */
function byConvolution(x: Tensor, sign: Sign, scale: number): Tensor {
  const [, parts, n] = x.shape;
  const length = 2 ** Math.ceil(Math.log2(2 * n - 1));
  return scope(() => {
    const chirp = rootsOf([n], (k) => (sign * squareModulo(k, 2 * n)) / (2 * n), { dtype: x.dtype, device: x.device });
    const conjugate = stack([chirp.re, chirp.im.slice(0)]).unsqueeze(0);
    // The convolution is circular, so the negative lags go at the end.
    const wrapped = concat([extended(conjugate, 2, length - n + 1), conjugate.slice(null, null, [1]).flip(2)], 2);
    const filter = transform(wrapped, -1, 1 / length).squeeze(0);
    const response = { re: filter.slice(0), im: stack([filter.slice(1).neg(), filter.slice(1)]) };
    const spectrum = transform(extended(times(parts === 2 ? x : extended(x, 1, 2), chirp), 2, length), -1);
    return times(transform(times(spectrum, response), 1, scale).slice(null, null, [0, n]), chirp);
  });
}

/** k² mod m, in two steps, since the square of a large index has more digits than a double. */
function squareModulo(k: number, m: number): number {
  return (((k * (k >>> 16)) % m) * 2 ** 16 + k * (k & 0xffff)) % m;
}
