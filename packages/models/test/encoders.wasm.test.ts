import { wasm } from '@tensorloom/backend-wasm';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeEncoders } from './encoders.suite.js';
import { testSentences } from './sentences.suite.js';

registerBackend(wasm({ threads: 2 }));
const device = await getDevice('wasm');
describeEncoders(device);
testSentences(device);
