import { wasm } from '@tensorloom/backend-wasm';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeBatchChooser } from './batch-chooser.suite.js';

registerBackend(wasm({ threads: 1 }));
describeBatchChooser(await getDevice('wasm'), 5003, [4, 1, 2, 7]);
