import { wasm } from '@tensorloom/backend-wasm';
import { getDevice, registerBackend } from '@tensorloom/core';
import { steeringSuite } from './steering.suite.js';

registerBackend(wasm({ threads: 1 }));
const device = await getDevice('wasm');
steeringSuite(() => device);
