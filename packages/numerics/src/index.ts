// Each function refuses further arguments, and is marked pure so that a bundle has only those that it uses.

import { withArity } from '@tensorloom/core/toolkit';
import * as fourier from './fourier/fft.js';
import * as shortTime from './fourier/stft.js';
import * as definite from './linear/cholesky.js';
import * as determinants from './linear/determinant.js';
import * as eigen from './linear/eigh.js';
import * as leastSquares from './linear/lstsq.js';
import * as orthogonal from './linear/qr.js';
import * as solvers from './linear/solve.js';
import * as singular from './linear/svd.js';
import * as norms from './norm.js';

export type { Complex, FftOptions } from './fourier/fft.js';
export type { StftOptions } from './fourier/stft.js';
export type { LogDeterminant } from './linear/determinant.js';
export type { Eigen } from './linear/eigh.js';
export type { Qr } from './linear/householder.js';
export type { LstsqOptions } from './linear/lstsq.js';
export type { SolveTriangularOptions } from './linear/solve.js';
export type { Svd } from './linear/svd.js';
export type { NormOptions } from './norm.js';

export const fft = /* @__PURE__ */ withArity('fft', 2, fourier.fft);
export const ifft = /* @__PURE__ */ withArity('ifft', 2, fourier.ifft);
export const irfft = /* @__PURE__ */ withArity('irfft', 2, fourier.irfft);
export const rfft = /* @__PURE__ */ withArity('rfft', 2, fourier.rfft);
export const stft = /* @__PURE__ */ withArity('stft', 2, shortTime.stft);
export const cholesky = /* @__PURE__ */ withArity('cholesky', 1, definite.cholesky);
export const det = /* @__PURE__ */ withArity('det', 1, determinants.det);
export const slogdet = /* @__PURE__ */ withArity('slogdet', 1, determinants.slogdet);
export const eigh = /* @__PURE__ */ withArity('eigh', 1, eigen.eigh);
export const lstsq = /* @__PURE__ */ withArity('lstsq', 3, leastSquares.lstsq);
export const qr = /* @__PURE__ */ withArity('qr', 1, orthogonal.qr);
export const inv = /* @__PURE__ */ withArity('inv', 1, solvers.inv);
export const solve = /* @__PURE__ */ withArity('solve', 2, solvers.solve);
export const solveTriangular = /* @__PURE__ */ withArity('solveTriangular', 3, solvers.solveTriangular);
export const svd = /* @__PURE__ */ withArity('svd', 1, singular.svd);
export const norm = /* @__PURE__ */ withArity('norm', 2, norms.norm);
