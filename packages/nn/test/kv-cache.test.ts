import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { describeCacheRows } from './cache-rows.suite.js';
import { describeKVCache } from './kv-cache.suite.js';

registerBackend(cpu());
const device = await init();
describeKVCache(device);
describeCacheRows(device, 30);
