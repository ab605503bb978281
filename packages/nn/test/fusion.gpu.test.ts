import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { describeFusion } from './fusion.suite.js';

registerBackend(webgpu());
describeFusion(await init());
