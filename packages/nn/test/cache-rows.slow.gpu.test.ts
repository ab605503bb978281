import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { describe } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { describeCacheRows } from './cache-rows.suite.js';

registerBackend(webgpu());
const device = await init();
// The models' tests run rings and rows on WebGPU too.
describe('caches', THOROUGH, () => describeCacheRows(device, 12));
