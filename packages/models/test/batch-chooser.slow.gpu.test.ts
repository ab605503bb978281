import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeBatchChooser } from './batch-chooser.suite.js';

registerBackend(webgpu());
// So many tokens take more than one workgroup.
describeBatchChooser(await getDevice('webgpu'), 5004, [4, 1]);
