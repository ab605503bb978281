import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { loadSafetensors } from '@tensorloom/io';
import { expect, test } from 'vitest';
import { fileOf } from './files.js';
import { describeParts } from './parts.suite.js';

await describeParts(webgpu, { converts: true });

test('a tensor that is larger than a binding is converted whole', async () => {
  registerBackend(webgpu({ name: 'default limits', limits: 'default' }));
  const device = await getDevice('default limits');
  const bits = new Uint16Array(device.info.limits.maxStorageBufferBindingSize / 4 + 2 ** 22 + 1);
  for (let i = 0; i < bits.length; i++) bits[i] = 0x3f80 + (i % 251);
  const { tensors } = await loadSafetensors(fileOf(['x', 'BF16', [bits.length], bits]), { device });
  const words = new Uint32Array((await tensors.get('x').bytes()).buffer);
  expect([words.length, words.findIndex((word, i) => word !== bits[i] << 16)]).toEqual([bits.length, -1]);
  await device.dispose();
});
