import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describe } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { describeFamilies, FAMILIES } from './families.suite.js';

registerBackend(webgpu());
registerBackend(webgpu({ name: 'webgpu-baseline', features: [], limits: 'default' }));
const [device, baseline] = [await getDevice('webgpu'), await getDevice('webgpu-baseline')];

const oneOfEach = FAMILIES.filter((family) => family !== 'qwen3-moe-stacked');
describeFamilies(device, THOROUGH, oneOfEach);
describe('at default limits', THOROUGH, () => describeFamilies(baseline));
