import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { THOROUGH } from '../../../test/thorough.js';
import { LONG_SIGNAL_CASES, PROPERTY_CASES } from './properties.cases.js';
import { pytorchCases, TRANSFORM_CASES } from './pytorch.cases.js';
import { RESIDUAL_CASES } from './residuals.cases.js';
import { split, testCases } from './suite.js';

registerBackend(webgpu());
const device = await init();
// A software adapter is slow to compile shaders, so it gets one case of each algorithm.
const [sample, rest] = split(pytorchCases('eager'), /^(solve|cholesky), eager: a batch$|^svd.*huge|^stft.*defaults/);
testCases(device, sample);
const others = [
  rest,
  pytorchCases('compiled'),
  TRANSFORM_CASES,
  PROPERTY_CASES,
  LONG_SIGNAL_CASES,
  RESIDUAL_CASES,
].flat();
testCases(device, others, { ...THOROUGH, timeout: 3_600_000 });
