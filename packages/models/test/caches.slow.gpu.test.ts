import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { describe } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { FAMILIES } from './families.suite.js';
import { describePadding } from './padding.suite.js';
import { describeGenerateWithRings, describeRowsAlone } from './windows.suite.js';

registerBackend(webgpu());
const device = await init();
describeRowsAlone(device, ['mistral']);
describeGenerateWithRings(device);
describe('more families', THOROUGH, async () => {
  describeRowsAlone(device, FAMILIES.slice(1));
  await describePadding(device);
});
