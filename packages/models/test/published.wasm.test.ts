import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import {
  GPT2,
  SMOLLM2,
  testPublishedEncoder,
  testPublishedLanguageModel,
  testPublishedSpeechModel,
} from './published.suite.js';

registerBackend(wasm());
const device = await init();
testPublishedLanguageModel(GPT2, device);
testPublishedLanguageModel(SMOLLM2, device);
testPublishedEncoder(device);
testPublishedSpeechModel(device);
