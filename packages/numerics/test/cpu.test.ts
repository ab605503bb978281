import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { THOROUGH } from '../../../test/thorough.js';
import { PROPERTY_CASES } from './properties.cases.js';
import { pytorchCases, TRANSFORM_CASES } from './pytorch.cases.js';
import { testCases } from './suite.js';

registerBackend(cpu());
const device = await init();
testCases(device, pytorchCases('eager'));
testCases(device, [...pytorchCases('compiled'), ...TRANSFORM_CASES, ...PROPERTY_CASES], THOROUGH);
