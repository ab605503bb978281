import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { describe } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import {
  GPT2,
  SMOLLM2,
  testPublishedEncoder,
  testPublishedLanguageModel,
  testPublishedTokenizer,
} from './published.suite.js';

registerBackend(cpu());
const device = await init();
testPublishedTokenizer(GPT2);
testPublishedTokenizer(SMOLLM2);
// The Wasm backend runs them all.
describe('when thorough,', THOROUGH, () => {
  testPublishedLanguageModel(GPT2, device, 4);
  testPublishedLanguageModel(SMOLLM2, device, 4);
});
testPublishedEncoder(device);
