import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { FAMILIES } from './families.suite.js';
import { describePadding } from './padding.suite.js';
import { describeGenerateWithRings, describeRowsAlone } from './windows.suite.js';

registerBackend(wasm({ threads: 1 }));
const device = await init();
await describePadding(device);
describeRowsAlone(device, FAMILIES);
describeGenerateWithRings(device);
