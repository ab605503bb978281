import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { describeKVCache } from './kv-cache.suite.js';

registerBackend(webgpu());
describeKVCache(await init());
