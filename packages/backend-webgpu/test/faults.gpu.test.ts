import { gpuDeviceOf, webgpu } from '@tensorloom/backend-webgpu';
import * as tl from '@tensorloom/core';
import { afterEach, expect, test, vi } from 'vitest';
import { ownGpuDevice, start, stopAll, valuesOf } from './devices.js';

const { DeviceError, DeviceLostError, ones, tensor } = tl;

afterEach(stopAll);

/** Spoils the next call of a method of the real device, so that WebGPU itself reports the failure. */
function spoilNext(device, method, spoil) {
  const gpu = gpuDeviceOf(device);
  const real = gpu[method].bind(gpu);
  vi.spyOn(gpu, method).mockImplementationOnce((descriptor) => real(spoil(descriptor)));
}

function failNextSubmit(device) {
  spoilNext(device, 'createBindGroup', (descriptor) => ({ ...descriptor, entries: [] }));
}

test('a failed submit poisons what it wrote and what derives from that, and nothing else', async () => {
  const device = await start();
  const healthy = tensor([1, 2]).add(1);
  await device.synchronize();

  failNextSubmit(device);
  const failed = healthy.mul(2);
  const reads = [failed.data()];
  // These are queued before the verdict on the failed submit is in.
  const derived = failed.add(healthy);
  const unrelated = healthy.neg();
  reads.push(derived.data(), unrelated.data());
  expect((await Promise.allSettled(reads)).map(({ status }) => status)).toEqual(['rejected', 'rejected', 'fulfilled']);

  await expect(failed.data()).rejects.toThrow(DeviceError);
  await expect(derived.sum().item()).rejects.toThrow(/could not run/);
  expect(await valuesOf(healthy.mul(2))).toEqual([4, 6]);
});

test('a poisoned buffer is good again once it is overwritten, but not after a partial write', async () => {
  const device = await start();
  const source = tensor([1, 2]);
  failNextSubmit(device);
  const state = tl.scope(() => tl.variable(source.add(1)));
  await expect(device.synchronize()).rejects.toThrow(DeviceError);
  await device.synchronize();

  state.write(tensor([5]));
  await expect(state.data()).rejects.toThrow(DeviceError);
  state.dispose();
  expect(await valuesOf(source.add(2))).toEqual([3, 4]);
});

test('a refused allocation fails the work that needed it, and its place in the pool recovers', async () => {
  const device = await start();
  spoilNext(device, 'createBuffer', (descriptor) => ({ ...descriptor, usage: 0 }));
  const refused = tensor([1, 2]);
  await expect(refused.data()).rejects.toThrow(/allocate 256 bytes/);
  refused.dispose();
  expect(await valuesOf(tensor([3, 4]))).toEqual([3, 4]);
});

test('a pipeline that the driver refused is compiled anew', async () => {
  const device = await start();
  const x = tensor([1, 4]);
  spoilNext(device, 'createShaderModule', () => ({ code: 'not WGSL' }));
  await expect(x.sqrt().data()).rejects.toThrow(/compile kernel 'map/);
  expect(await valuesOf(x.sqrt())).toEqual([1, 2]);
});

test('after a loss, reads reject and getDevice starts afresh', async () => {
  const device = await start();
  const x = ones([4]);
  const pending = x.data();
  gpuDeviceOf(device).destroy();
  await expect(pending).rejects.toThrow(DeviceLostError);
  expect((await device.lost).reason).toBe('lost');
  expect(() => x.add(1)).toThrow(DeviceLostError);
  expect(tl.listBackends()[0].status).toBe('lost');
  expect(
    await ones([4], { device: await tl.getDevice('webgpu') })
      .sum()
      .item(),
  ).toBe(4);
});

test('start-up rejects an adapter that computes wrongly', async () => {
  const gpu = await ownGpuDevice();
  const real = gpu.createShaderModule.bind(gpu);
  vi.spyOn(gpu, 'createShaderModule').mockImplementation(({ code }) =>
    real({ code: code.replace('v0 * v1', 'v0 + v1') }),
  );
  await expect(start(webgpu({ device: gpu }))).rejects.toThrow(/computes wrongly/);
  expect(tl.listBackends()[0]).toMatchObject({ status: 'unavailable', reason: expect.stringContaining('wrongly') });
  gpu.destroy();
});
