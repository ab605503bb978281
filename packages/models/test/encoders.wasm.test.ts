import { wasm } from '@tensorloom/backend-wasm';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeEncoders } from './encoders.suite.js';

registerBackend(wasm({ threads: 2 }));
describeEncoders(await getDevice('wasm'));
