import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { describeCachedAttention } from './cached-attention.suite.js';
import { describePyTorchModules } from './pytorch.suite.js';

registerBackend(cpu());
const device = await init();
describePyTorchModules(device, [
  { dtype: 'float32', mode: 'eager' },
  { dtype: 'float32', mode: 'compiled' },
  { dtype: 'float16', mode: 'eager' },
  { dtype: 'float64', mode: 'eager' },
]);
describeCachedAttention(device);
