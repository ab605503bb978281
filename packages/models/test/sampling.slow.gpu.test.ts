import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeSampling } from './sampling.suite.js';

registerBackend(webgpu());
describeSampling(await getDevice('webgpu'), 1000);
