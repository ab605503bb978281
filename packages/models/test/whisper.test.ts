import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { describeTinyWhisper } from './whisper.suite.js';

registerBackend(cpu());
// The transcripts differ in the decoding around the model, and the Wasm backend runs them all.
await describeTinyWhisper(await init(), { usualTranscripts: 2 });
