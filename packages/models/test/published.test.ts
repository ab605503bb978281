import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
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
testPublishedLanguageModel(GPT2, device, 4);
testPublishedLanguageModel(SMOLLM2, device, 4);
testPublishedEncoder(device);
