import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { describe } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { describeStandardLayers } from './standard-layers.suite.js';

registerBackend(webgpu());
const device = await init();
// The conformance suite has their functions, and every mode has shaders of its own.
describeStandardLayers(device, [{ mode: 'eager', only: /BatchNorm2d|LSTM plain/ }]);
describe('when thorough,', THOROUGH, () =>
  describeStandardLayers(device, [{ mode: 'compiled' }, { mode: 'mixed', only: /2d|GRU plain/ }]),
);
