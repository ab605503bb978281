import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { onlyIfThorough } from '../../../test/thorough.js';
import { describeTinyWhisper } from './whisper.suite.js';

registerBackend(cpu());
// These differ in the decoding around the model, and the Wasm backend runs them all.
onlyIfThorough(/\(case [2-7]\)/);
await describeTinyWhisper(await init());
