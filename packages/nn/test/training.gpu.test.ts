import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeTraining } from './training.suite.js';

registerBackend(webgpu());
registerBackend(webgpu({ name: 'baseline', features: [], limits: 'default' }));
for (const name of ['webgpu', 'baseline']) describeTraining(await getDevice(name));
