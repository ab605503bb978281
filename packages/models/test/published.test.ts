import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { testPublishedGpt2, testPublishedTokenizer } from './published.suite.js';

registerBackend(cpu());
testPublishedTokenizer();
testPublishedGpt2(await init());
