import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { describeKVCache } from './kv-cache.suite.js';

registerBackend(cpu());
describeKVCache(await init());
