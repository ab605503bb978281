import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { onlyIfThorough } from '../../../test/thorough.js';
import { describeTraining } from './training.suite.js';

registerBackend(webgpu());
registerBackend(webgpu({ name: 'baseline', features: [], limits: 'default' }));
onlyIfThorough(/AdamW on baseline/);
// Eager steps are slow on a software adapter, and core counts live bytes alike for every backend.
for (const name of ['webgpu', 'baseline']) describeTraining(await getDevice(name), { eagerSteps: 20 });
