import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeTinyWhisper } from './whisper.suite.js';

registerBackend(webgpu());
await describeTinyWhisper(await getDevice('webgpu'));
