import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { THOROUGH } from '../../../test/thorough.js';
import { describeTraining } from './training.suite.js';

registerBackend(webgpu());
registerBackend(webgpu({ name: 'baseline', features: [], limits: 'default' }));
// Eager steps are slow on a software adapter, and core counts live bytes alike for every backend.
describeTraining(await getDevice('webgpu'), { eagerSteps: 20 });
describeTraining(await getDevice('baseline'), { eagerSteps: 20, adamWOptions: THOROUGH });
