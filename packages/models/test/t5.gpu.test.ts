import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describe } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { describeNarrowT5, describeTinyT5 } from './t5.suite.js';

registerBackend(webgpu());
const device = await getDevice('webgpu');
describeTinyT5(device, ['tiny-t5']);
describe('further forms', THOROUGH, () => {
  describeTinyT5(device, ['tiny-t5-tied']);
  describeNarrowT5(device);
});
