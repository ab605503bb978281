import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeTraining } from './training.suite.js';

registerBackend(webgpu());
registerBackend(webgpu({ name: 'baseline', features: [], limits: 'default' }));
// Eager steps are slow on a software adapter, and core counts live bytes alike for every backend.
for (const name of ['webgpu', 'baseline']) describeTraining(await getDevice(name), { eagerSteps: 20 });
