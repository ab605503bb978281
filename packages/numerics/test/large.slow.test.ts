import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { THOROUGH } from '../../../test/thorough.js';
import { LONG_SIGNAL_CASES } from './properties.cases.js';
import { RESIDUAL_CASES } from './residuals.cases.js';
import { split, testCases } from './suite.js';

registerBackend(wasm());
const device = await init();
const [sample, rest] = split(RESIDUAL_CASES, /of (solve|cholesky)|(inv|qr|lstsq): condition 1e8/);
testCases(device, [...sample, ...LONG_SIGNAL_CASES]);
testCases(device, rest, { ...THOROUGH, timeout: 900_000 });
