import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { describeTinyWhisper } from './whisper.suite.js';

registerBackend(cpu());
await describeTinyWhisper(await init());
