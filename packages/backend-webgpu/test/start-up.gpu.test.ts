import { gpuDeviceOf, webgpu } from '@tensorloom/backend-webgpu';
import { ArgumentError, ones } from '@tensorloom/core';
import { PRIORITY } from '@tensorloom/core/backend';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { ownGpuAdapter, ownGpuDevice, start, stopAll } from './devices.js';
import { assumeFinite } from './finite-compiler.js';

afterEach(async () => {
  vi.unstubAllGlobals();
  await stopAll();
});

test.each([
  [
    'decides tests for NaN in advance',
    (code) => assumeFinite(code.replace('0x7f800000u + params.zero', '0x7f800000u')),
    'computes wrongly: 3 × 1 / 0 gave a NaN that isNan missed',
  ],
  [
    'divides by zero to zero',
    (code) => code.replace('dividend / divisor', 'select(dividend / divisor, 0.0, divisor == 0.0)'),
    '3 × 1 / 0 gave 0',
  ],
  [
    'saturates in place of infinity',
    (code) => code.replace('v0 * v1', 'select(v0 * v1, sign(v0) * 0x1p100f, bitcast<u32>(abs(v0)) == 0x7f800000u)'),
    '3 × Infinity / 2 gave 6.3',
  ],
])('start-up refuses an adapter that %s', async (_, edit, message) => {
  const device = await ownGpuDevice();
  onTestFinished(() => device.destroy());
  const compile = device.createShaderModule.bind(device);
  device.createShaderModule = ({ code }) => compile({ code: edit(code) });
  await expect(start(webgpu({ device }))).rejects.toThrow(message);
});

test('compatibility mode starts with workgroups of 128 threads', async () => {
  const device = await start(webgpu({ featureLevel: 'compatibility', limits: 'default' }));
  const { limits, features } = gpuDeviceOf(device);
  expect([limits.maxComputeInvocationsPerWorkgroup, features.has('core-features-and-limits')]).toEqual([128, false]);
  expect(await ones([5000]).sum().item()).toBe(5000);
});

test('a GPU that has only compatibility mode is found, and ranks below Wasm unless it is asked for', async () => {
  const requestAdapter = async ({ featureLevel }) =>
    featureLevel === 'compatibility'
      ? Object.defineProperty(await ownGpuAdapter({ featureLevel }), 'info', { value: { device: 'old card' } })
      : null;
  vi.stubGlobal('navigator', { gpu: { requestAdapter } });
  expect(await webgpu().probe()).toBeLessThan(PRIORITY.fastCpu);
  expect(await webgpu({ featureLevel: 'compatibility' }).probe()).toBe(PRIORITY.hardwareGpu);
  await expect(webgpu({ featureLevel: 'core' }).probe()).rejects.toThrow('no WebGPU adapter');
  expect((await start()).info.adapter).toBe('old card');
});

test('an unknown feature level is refused', () => {
  expect(() => webgpu({ featureLevel: 'compat' })).toThrow(ArgumentError);
});
