import { wasm } from '@tensorloom/backend-wasm';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeFamilies } from './families.suite.js';

registerBackend(wasm({ threads: 2 }));
describeFamilies(await getDevice('wasm'));
