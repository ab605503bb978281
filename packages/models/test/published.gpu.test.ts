import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { onlyIfThorough } from '../../../test/thorough.js';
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
// The Wasm backend runs them all, and WebGPU a tiny model of each family.
onlyIfThorough(/on webgpu-baseline|SmolLM2|whisper/);
testPublishedLanguageModel(GPT2, device);
testPublishedLanguageModel(GPT2, await getDevice('webgpu-baseline'), 4);
testPublishedLanguageModel(SMOLLM2, device);
testPublishedEncoder(device);
testPublishedSpeechModel(device);
