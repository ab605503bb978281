import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { describeQuantization } from './quantize.suite.js';

registerBackend(webgpu());
describeQuantization(await init());
