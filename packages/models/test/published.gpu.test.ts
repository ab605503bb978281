import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { testPublishedGpt2 } from './published.suite.js';

registerBackend(webgpu());
registerBackend(webgpu({ name: 'webgpu-baseline', features: [], limits: 'default' }));
testPublishedGpt2(await getDevice('webgpu'));
testPublishedGpt2(await getDevice('webgpu-baseline'));
