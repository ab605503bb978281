import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeTinyWhisper } from './whisper.suite.js';

registerBackend(webgpu());
// The transcripts differ in the decoding around the model, and the Wasm backend runs them all.
await describeTinyWhisper(await getDevice('webgpu'), { usualTranscripts: 2 });
