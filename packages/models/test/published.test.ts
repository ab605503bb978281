import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { onlyIfThorough } from '../../../test/thorough.js';
import {
  GPT2,
  SMOLLM2,
  testPublishedEncoder,
  testPublishedLanguageModel,
  testPublishedTokenizer,
} from './published.suite.js';

registerBackend(cpu());
const device = await init();
// The Wasm backend runs them all.
onlyIfThorough(/(gpt2|SmolLM2.*) on cpu/);
testPublishedTokenizer(GPT2);
testPublishedTokenizer(SMOLLM2);
testPublishedLanguageModel(GPT2, device, 4);
testPublishedLanguageModel(SMOLLM2, device, 4);
testPublishedEncoder(device);
