import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { describeCacheRows } from './cache-rows.suite.js';

registerBackend(webgpu());
describeCacheRows(await init(), 6);
