import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { describeCachedAttention } from './cached-attention.suite.js';
import { describePyTorchModules } from './pytorch.suite.js';

registerBackend(webgpu());
const device = await init();
// Every mode and dtype has shaders of its own, which a software adapter is slow to compile.
describePyTorchModules(device, [
  { dtype: 'float32', mode: 'eager' },
  { dtype: 'float16', mode: 'compiled', only: /Sequential|grouped/ },
]);
describeCachedAttention(device);
