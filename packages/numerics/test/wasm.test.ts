import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { THOROUGH } from '../../../test/thorough.js';
import { PROPERTY_CASES } from './properties.cases.js';
import { pytorchCases, TRANSFORM_CASES } from './pytorch.cases.js';
import { testCases } from './suite.js';

registerBackend(wasm({ threads: 1 }));
const device = await init();
testCases(device, [...pytorchCases('eager'), ...TRANSFORM_CASES, ...PROPERTY_CASES]);
testCases(device, pytorchCases('compiled'), THOROUGH);
