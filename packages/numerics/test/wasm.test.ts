import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { THOROUGH } from '../../../test/thorough.js';
import { PROPERTY_CASES } from './properties.cases.js';
import { pytorchCases } from './pytorch.cases.js';
import { testCases } from './suite.js';

registerBackend(wasm({ threads: 1 }));
const device = await init();
testCases(device, [...pytorchCases('eager'), ...PROPERTY_CASES]);
testCases(device, pytorchCases('compiled'), THOROUGH);
