import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { describeSafeTraining } from './safe-training.suite.js';

registerBackend(webgpu());
describeSafeTraining(await init());
