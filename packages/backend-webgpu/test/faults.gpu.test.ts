import { fromGpuBuffer, gpuDeviceOf, webgpu } from '@tensorloom/backend-webgpu';
import * as tl from '@tensorloom/core';
import { rope } from '@tensorloom/core/fused';
import { afterEach, describe, expect, test, vi } from 'vitest';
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

test('work with a check succeeds at the first try after a failed submit', async () => {
  const device = await start();
  const checked = () => {
    const x = tensor([1, 2]);
    tl.check(x.greater(0), 'x must be positive');
    return valuesOf(x.add(1));
  };
  failNextSubmit(device);
  await expect(checked()).rejects.toThrow(/could not run/);
  expect(await checked()).toEqual([2, 3]);
});

test('rope does not keep a table of frequencies whose buffer was refused', async () => {
  const device = await start();
  const x = tensor([[1, 2]]);
  spoilNext(device, 'createBuffer', (descriptor) => ({ ...descriptor, usage: 0 }));
  await expect(rope(x).data()).rejects.toThrow(/allocate 256 bytes/);
  expect(await valuesOf(rope(x))).toEqual([1, 2].map((value) => expect.closeTo(value)));
});

test('a pipeline that the driver refused is compiled anew', async () => {
  const device = await start();
  const x = tensor([1, 4]);
  spoilNext(device, 'createShaderModule', () => ({ code: 'not WGSL' }));
  await expect(x.sqrt().data()).rejects.toThrow(/compile kernel 'map/);
  expect(await valuesOf(x.sqrt())).toEqual([1, 2]);
});

test('a buffer that its owner has destroyed fails only the work and the reads that use it', async () => {
  const device = await start();
  const buffer = gpuDeviceOf(device).createBuffer({ size: 8, usage: 0x84 });
  const wrapped = fromGpuBuffer(buffer, { shape: [2], dtype: 'float32', device });
  buffer.destroy();
  for (const use of [() => wrapped.add(1), () => wrapped]) {
    const beside = tensor([1, 2]).add(1);
    await expect(use().data()).rejects.toThrow(/destroyed/);
    expect(await valuesOf(beside)).toEqual([2, 3]);
  }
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

describe('a lost device', () => {
  test('is replaced by a getDevice that comes straight after the failed read, before WebGPU tells of the loss', async () => {
    const device = await start();
    const gpu = gpuDeviceOf(device);
    const real = gpu.createBuffer.bind(gpu);
    const x = ones([1000]);
    vi.spyOn(gpu, 'createBuffer').mockImplementation((descriptor) =>
      Object.assign(real(descriptor), { mapAsync: () => Promise.reject(new Error('aborted')) }),
    );
    await expect(x.data()).rejects.toThrow(DeviceLostError);
    expect(await tl.getDevice('webgpu')).not.toBe(device);
    expect(await valuesOf(ones([2]))).toEqual([1, 1]);
  });

  test('cannot be replaced if it was your own, and the error says what to do', async () => {
    const gpu = await ownGpuDevice();
    const device = await start(webgpu({ device: gpu }));
    gpu.destroy();
    await device.lost;
    await expect(tl.getDevice('webgpu')).rejects.toThrow(/register one with a new GPUDevice/);
  });

  test('rejects every wait that was pending on a compiled call, and every later one', async () => {
    const device = await start();
    const step = tl.compile((x) => x.add(1));
    const x = tensor([1, 2]);
    const y = step(x);
    const pending = [y.data(), y.flip(0).array(), device.synchronize(), device.profile(() => step(x))];
    gpuDeviceOf(device).destroy();
    // This call cannot know yet.
    pending.push(step(y).data());
    const reasons = async (waits) => (await Promise.allSettled(waits)).map(({ reason }) => reason?.name);
    expect(await reasons(pending)).toEqual(Array(5).fill('DeviceLostError'));
    expect(await reasons([x.data(), device.synchronize()])).toEqual(Array(2).fill('DeviceLostError'));
    expect(() => step(x)).toThrow(DeviceLostError);
    for (const each of [x, y, step]) each.dispose();
  });

  test('takes with it only the compiled functions that captured something of it', async () => {
    const device = await start();
    const [constant, state] = [tensor([10, 20]), tl.variable(tensor([0, 0]))];
    const free = [(x) => x.add(1), (x) => x.add(tensor([1, 1])), () => tensor([1, 2]).add(1)].map(tl.compile);
    const bound = [(x) => x.add(constant), (x) => state.assign(x), () => constant, () => state.add(1)].map(tl.compile);
    for (const fn of [...free, ...bound]) fn(tensor([1, 2]));
    gpuDeviceOf(device).destroy();
    await device.lost;

    await tl.getDevice('webgpu');
    for (const fn of free) expect(await valuesOf(fn(tensor([1, 2])))).toEqual([2, 3]);
    for (const fn of bound) expect(() => fn(tensor([1, 2]))).toThrow(DeviceLostError);
  });
});

describe('memory', () => {
  const LARGE = 2 ** 22;

  /** A driver with no room for large buffers answers as WebGPU says: with an invalid buffer, and an error in that scope. */
  function refuseLargeBuffers(device) {
    const gpu = gpuDeviceOf(device);
    const [create, push, pop] = ['createBuffer', 'pushErrorScope', 'popErrorScope'].map((name) => gpu[name].bind(gpu));
    const scopes = [];
    gpu.pushErrorScope = (filter) => {
      scopes.push({ filter });
      push(filter);
    };
    gpu.popErrorScope = () => {
      const { error } = scopes.pop();
      return pop().then((real) => error ?? real);
    };
    return vi.spyOn(gpu, 'createBuffer').mockImplementation((descriptor) => {
      if (descriptor.size < 4 * LARGE) return create(descriptor);
      scopes.findLast(({ filter }) => filter === 'out-of-memory').error = { message: 'no room' };
      return create({ ...descriptor, usage: 0 });
    });
  }

  test('that the driver refuses fails what depends on it, spares the work beside it, and empties the pool', async () => {
    const device = await start();
    const state = tl.variable(tensor([1, 2]));
    ones([1000]).dispose();
    const refusal = refuseLargeBuffers(device);

    state.write(state.add(1));
    const large = ones([LARGE]);
    const beside = state.add(1);
    const dependent = large.slice([0, 2]).add(1);
    state.write(state.add(1));
    await expect(dependent.data()).rejects.toThrow(tl.OutOfMemoryError);
    expect(device.stats().pooledBytes).toBe(0);
    expect(await Promise.all([state, beside].map(valuesOf))).toEqual([
      [3, 4],
      [3, 4],
    ]);
    await expect(large.data()).rejects.toThrow(/no memory left to allocate 16777216 bytes/);

    refusal.mockRestore();
    large.dispose();
    expect(await valuesOf(ones([LARGE]).slice([-2]))).toEqual([1, 1]);
  });

  test('that the driver refuses for a read fails only that read', async () => {
    const device = await start();
    const large = ones([LARGE]);
    await device.synchronize();
    const refusal = refuseLargeBuffers(device);
    const beside = tensor([1, 2]).add(1);
    await expect(large.data()).rejects.toThrow(tl.OutOfMemoryError);
    expect(await valuesOf(beside)).toEqual([2, 3]);
    refusal.mockRestore();
    expect((await large.data()).at(-1)).toBe(1);
  });

  test('that the host lacks for a read fails only that read', async () => {
    const gpu = gpuDeviceOf(await start());
    const x = ones([1000]);
    const real = gpu.createBuffer.bind(gpu);
    vi.spyOn(gpu, 'createBuffer').mockImplementationOnce((descriptor) =>
      Object.assign(real(descriptor), { getMappedRange: () => new ArrayBuffer(2 ** 53) }),
    );
    await expect(x.data()).rejects.toThrow(tl.OutOfMemoryError);
    expect((await x.data()).at(-1)).toBe(1);
  });

  test('past memoryLimit empties the pool, then throws at the call, and queued work keeps its values', async () => {
    const device = await start(webgpu({ memoryLimit: 100_000 }));
    const queued = tl.scope(() => ones([20_000]).slice([0, 2]).add(1));
    const x = ones([15_000]);
    expect(device.stats().pooledBytes).toBe(0);
    expect(() => x.add(1)).toThrow(tl.OutOfMemoryError);
    expect(await valuesOf(queued.add(x.slice([0, 2])))).toEqual([3, 3]);
  });

  test('beyond the buffer limit is refused with both sizes and the remedy, before the host copies anything', async () => {
    const source = await start(webgpu({ name: 'source' }));
    const device = await start(webgpu({ maxBufferSize: 4096 }));
    const refusal = expect.objectContaining({
      name: 'LimitError',
      message: expect.stringMatching(/8000 .* 4096 .* Split/),
    });
    const rows = Array(2).fill(new Float32Array(1000));
    const copied = vi.fn();
    Object.defineProperty(rows, 1, { get: copied });
    expect(() => tensor(rows)).toThrow(refusal);
    expect(() => tensor(new Float32Array(2000))).toThrow(refusal);
    await expect(ones([2000], { device: source }).to(device)).rejects.toThrow(refusal);
    await expect(tensor(1).broadcastTo([2000]).data()).rejects.toThrow(refusal);
    expect([copied.mock.calls.length, source.stats().downloadedBytes]).toEqual([0, 0]);
  });
});

test('interleaved tasks that dispose of what they are reading each get their own values', async () => {
  const device = await start();
  const task = async (first) => {
    const seen = [];
    for (let i = first; i < first + 20; i++) {
      const own = new tl.Scope();
      const x = own.run(() => tensor([i, i]));
      for (let ticks = i % 3; ticks > 0; ticks--) await null;
      const read = own.run(() => x.add(1).data());
      own.dispose();
      seen.push((await read)[1] - i);
    }
    return seen;
  };
  expect((await Promise.all([0, 100, 200].map(task))).flat()).toEqual(Array(60).fill(1));
  expect(device.stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
});
