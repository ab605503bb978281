import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { steeringSuite } from './steering.suite.js';

registerBackend(webgpu());
const device = await getDevice('webgpu');
steeringSuite(() => device);
