import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { describeQuantization } from './quantize.suite.js';

registerBackend(cpu());
describeQuantization(await init());
