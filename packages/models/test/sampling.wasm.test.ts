import { wasm } from '@tensorloom/backend-wasm';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeSampling } from './sampling.suite.js';

registerBackend(wasm({ threads: 1 }));
describeSampling(await getDevice('wasm'), 1000);
