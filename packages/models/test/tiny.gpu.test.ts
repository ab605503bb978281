import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeTinyBert } from './bert.suite.js';
import { describeTinyLanguageModels } from './tiny.suite.js';

registerBackend(webgpu());
registerBackend(webgpu({ name: 'webgpu-baseline', features: [], limits: 'default' }));
for (const name of ['webgpu', 'webgpu-baseline']) {
  const device = await getDevice(name);
  await describeTinyLanguageModels(device);
  await describeTinyBert(device);
}
