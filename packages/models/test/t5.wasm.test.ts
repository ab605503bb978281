import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { describeTinyT5 } from './t5.suite.js';

registerBackend(wasm({ threads: 2 }));
describeTinyT5(await init());
