import { webgpu } from '@tensorloom/backend-webgpu';
import { expect, onTestFinished, test } from 'vitest';
import { ownGpuDevice, start, stopAll } from './devices.js';

test.each([
  ['Dawn', { device: 'nvidia-h200', description: 'NVIDIA: 580' }, 'nvidia-h200'],
  ['a browser', { device: '0x2335', vendor: 'nvidia', architecture: 'hopper' }, 'nvidia hopper'],
  ['Deno', { device: '0', vendor: '65541', description: 'llvmpipe' }, 'llvmpipe (software)'],
])('an adapter of %s is called by a name, not by an id', async (_, value, name) => {
  const device = Object.defineProperty(await ownGpuDevice(), 'adapterInfo', { value });
  onTestFinished(() => stopAll().then(() => device.destroy()));
  expect((await start(webgpu({ device }))).info.adapter).toBe(name);
});
