import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { describeCacheRows } from './cache-rows.suite.js';
import { describeCachedAttention } from './cached-attention.suite.js';
import { describeFusion } from './fusion.suite.js';
import { describeKVCache } from './kv-cache.suite.js';
import { describeLinearCrossEntropy } from './linear-cross-entropy.suite.js';
import { describePyTorchModules } from './pytorch.suite.js';
import { describeQuantization } from './quantize.suite.js';
import { describeSafeTraining } from './safe-training.suite.js';
import { describeStandardLayers } from './standard-layers.suite.js';
import { describeTraining } from './training.suite.js';

registerBackend(wasm({ threads: 2 }));
const device = await init();
describeTraining(device, { eagerSteps: 200 });
describeSafeTraining(device);
describePyTorchModules(device, [
  { dtype: 'float32', mode: 'eager' },
  { dtype: 'float32', mode: 'compiled' },
  { dtype: 'float16', mode: 'compiled' },
]);
describeStandardLayers(device, [{ mode: 'compiled' }]);
describeCachedAttention(device);
describeKVCache(device);
describeCacheRows(device, 12);
describeQuantization(device);
describeFusion(device);
describeLinearCrossEntropy(device);
