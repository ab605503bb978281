import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { onlyIfThorough } from '../../../test/thorough.js';
import { describeTinyWhisper } from './whisper.suite.js';

registerBackend(webgpu());
// These differ in the decoding around the model, and the Wasm backend runs them all.
onlyIfThorough(/\(case [2-7]\)/);
await describeTinyWhisper(await getDevice('webgpu'));
