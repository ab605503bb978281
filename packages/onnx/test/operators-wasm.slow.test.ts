import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { CASES, TOLERANCES, testOperators } from './operators.suite.js';

registerBackend(wasm());
const device = await init();
const packed = CASES.filter(({ ops }) => ops.includes('com.microsoft.MatMulNBits'));
testOperators(
  device,
  CASES.filter((each) => !packed.includes(each)),
);
// Wasm rounds a few rows to 16 bits before it multiplies them by packed weights, and some 32 such errors add up.
testOperators(device, packed, { ...TOLERANCES, float32: Math.sqrt(32) * 2 ** -15 });
