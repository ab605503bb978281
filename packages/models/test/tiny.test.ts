import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { describeTinyGpt2 } from './tiny.suite.js';

registerBackend(cpu());
await describeTinyGpt2(await init());
