import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describe } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import {
  GPT2,
  SMOLLM2,
  testPublishedEncoder,
  testPublishedLanguageModel,
  testPublishedSpeechModel,
} from './published.suite.js';

registerBackend(webgpu());
registerBackend(webgpu({ name: 'webgpu-baseline', features: [], limits: 'default' }));
const device = await getDevice('webgpu');
const baseline = await getDevice('webgpu-baseline');
testPublishedLanguageModel(GPT2, device);
testPublishedEncoder(device);
// The Wasm backend runs them all, and WebGPU a tiny model of each family.
describe('when thorough,', THOROUGH, () => {
  testPublishedLanguageModel(GPT2, baseline, 4);
  testPublishedLanguageModel(SMOLLM2, device);
  testPublishedSpeechModel(device);
});
