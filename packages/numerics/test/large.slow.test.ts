import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { THOROUGH } from '../../../test/thorough.js';
import { LONG_SIGNAL_CASES } from './properties.cases.js';
import { RESIDUAL_CASES } from './residuals.cases.js';
import { split, testCases } from './suite.js';

registerBackend(wasm());
const device = await init();
const [iterative, direct] = split(RESIDUAL_CASES, /eigh|svd/);
testCases(device, [...direct, ...LONG_SIGNAL_CASES]);
testCases(device, iterative, { ...THOROUGH, timeout: 900_000 });
