import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { test } from 'vitest';
import { expectTypesUnpack } from './gguf.suite.js';

test('each type unpacks as in Python, on a device with no optional feature', async () => {
  registerBackend(webgpu({ features: [], limits: 'default' }));
  await expectTypesUnpack(await getDevice('webgpu'));
});
