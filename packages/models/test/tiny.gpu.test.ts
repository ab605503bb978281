import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeTinyGpt2 } from './tiny.suite.js';

registerBackend(webgpu());
registerBackend(webgpu({ name: 'webgpu-baseline', features: [], limits: 'default' }));
await describeTinyGpt2(await getDevice('webgpu'));
await describeTinyGpt2(await getDevice('webgpu-baseline'));
