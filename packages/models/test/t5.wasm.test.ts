import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { describeNarrowT5, describeTinyT5 } from './t5.suite.js';

registerBackend(wasm({ threads: 2 }));
const device = await init();
describeTinyT5(device);
describeNarrowT5(device);
