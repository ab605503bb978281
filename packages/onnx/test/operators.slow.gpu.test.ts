import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { describe } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { CASES, testOperators } from './operators.suite.js';

/** Shaders are slow to compile, so only the last case of some operators runs. */
const SAMPLE =
  /^(Conv|Resize|ScatterND|MatMulInteger|com\.microsoft\.(MatMulNBits|GroupQueryAttention|GatherBlockQuantized))$/;
const sample = new Map(CASES.filter(({ ops }) => SAMPLE.test(ops[0])).map((each) => [each.ops[0], each]));

registerBackend(webgpu());
const device = await init();
describe('a sample', () => testOperators(device, [...sample.values()]));
describe('every case', THOROUGH, () => testOperators(device));
