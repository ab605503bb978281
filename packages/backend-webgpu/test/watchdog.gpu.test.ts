import { gpuDeviceOf, webgpu } from '@tensorloom/backend-webgpu';
import * as tl from '@tensorloom/core';
import { attention, conv2d } from '@tensorloom/core/fused';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { ownGpuDevice, start, stopAll, stopRunningKernels } from './devices.js';

const posers = [];
afterAll(() => posers.map((gpu) => gpu.destroy()));

/** The first budget depends on the vendor, so the tests name one. */
async function posingAs(adapterInfo = { vendor: 'intel' }) {
  posers.push(await ownGpuDevice());
  return Object.defineProperty(posers.at(-1), 'adapterInfo', { value: adapterInfo });
}

/** By how much `fn` raises the counters, once its work is done. */
async function countsOf(device, fn) {
  await device.synchronize();
  const before = device.stats();
  tl.scope(() => void fn());
  await device.synchronize();
  const after = device.stats();
  return { dispatches: after.dispatches - before.dispatches, submits: after.submits - before.submits };
}

describe('with a budget so low that small work is cut as large work is', () => {
  const devices = {};
  beforeAll(async () => {
    devices.whole = await start(webgpu({ name: 'whole', device: await posingAs(), submitMilliseconds: Infinity }));
    devices.cut = await start(webgpu({ name: 'cut', device: await posingAs(), submitMilliseconds: 0.002 }));
  });
  afterAll(stopAll);

  // biome-ignore format: a table
  test.each([
    ['a product', [[3, 70, 90], [3, 90, 50]], (a, b) => a.matmul(b)],
    ['a compiled product', [[3, 70, 90], [3, 90, 50]], tl.compile((a, b) => a.matmul(b))],
    ['a convolution', [[3, 10, 12, 7], [70, 10, 3, 3]], (x, w) => conv2d(x, w)],
    ['a depthwise convolution', [[3, 10, 40, 40], [10, 1, 3, 3]], (x, w) => conv2d(x, w, null, { groups: 10 })],
    ['a formula', [[100_003]], (x) => x.exp()],
    ['attention', Array(3).fill([3, 70, 4]), (q, k, v) => attention(q, k, v, { causal: true })],
  ])('%s gives the same bits in many submits', async (_, shapes, run) => {
    const [whole, cut] = await Promise.all([devices.whole, devices.cut].map(async (device) => {
      const inputs = shapes.map((shape, seed) => {
        const size = shape.reduce((a, b) => a * b);
        return tl.tensor(Float32Array.from({ length: size }, (_, i) => Math.sin(i * i + seed)), { shape, device });
      });
      let result!: tl.Tensor;
      const counts = await countsOf(device, () => {
        result = tl.keep(run(...inputs));
      });
      return { ...counts, bytes: Buffer.from(await result.bytes()) };
    }));
    expect(whole.submits).toBe(1);
    expect(cut.dispatches).toBeGreaterThanOrEqual(whole.dispatches + 4);
    expect(cut.submits).toBeGreaterThanOrEqual(5);
    expect(cut.bytes.equals(whole.bytes)).toBe(true);
  });

  test('the failure of one part poisons the result', async () => {
    const x = tl.tensor(new Float32Array(100_003), { device: devices.cut });
    await x.exp().data();
    const gpu = gpuDeviceOf(devices.cut);
    const real = gpu.createCommandEncoder.bind(gpu);
    vi.spyOn(gpu, 'createCommandEncoder')
      .mockImplementationOnce(real)
      .mockImplementationOnce(() => {
        const encoder = real();
        encoder.popDebugGroup();
        return encoder;
      });
    await expect(x.exp().data()).rejects.toThrow(tl.DeviceError);
  });
});

describe('with the usual budget, on a GPU whose speed the test sets', () => {
  afterEach(async () => {
    vi.restoreAllMocks();
    await stopAll();
  });

  /** Kernels do not run. Each submit moves the clock on by `gpu.millisecondsPerSubmit`. */
  async function startPretending(millisecondsPerSubmit, adapterInfo = undefined) {
    const device = await start(webgpu({ device: await posingAs(adapterInfo) }));
    const gpu = { device, millisecondsPerSubmit };
    let now = performance.now();
    vi.spyOn(performance, 'now').mockImplementation(() => now);
    stopRunningKernels(device, () => {
      now += gpu.millisecondsPerSubmit;
    });
    return gpu;
  }

  const repeated = (...shape) => tl.tensor(new Float32Array(shape.at(-1))).broadcastTo(shape);

  test('a slow one gets 16 GFLOP at a time, from one product or from many', async () => {
    const { device } = await startPretending(300);
    const [large, small] = [repeated(4096, 4096), repeated(1536, 256)];
    for (let round = 0; round < 2; round++) {
      expect(await countsOf(device, () => large.matmul(large))).toEqual({ dispatches: 9, submits: 9 });
    }
    const many = () => Array.from({ length: 130 }, () => small.matmul(small.transpose()).dispose());
    expect(await countsOf(device, many)).toEqual({ dispatches: 130, submits: 10 });
  });

  test('a fast one gets them whole from the second call on', async () => {
    const { device } = await startPretending(1);
    const matrix = repeated(4096, 4096);
    const product = () => matrix.matmul(matrix);
    expect((await countsOf(device, product)).dispatches).toBe(9);
    expect((await countsOf(device, product)).dispatches).toBe(1);
  });

  test.each([
    ['hopper', 1],
    ['pascal', 9],
  ])("NVIDIA's %s runs its first large product in %i parts", async (architecture, parts) => {
    const { device } = await startPretending(300, { vendor: 'nvidia', architecture });
    const matrix = repeated(4096, 4096);
    expect((await countsOf(device, () => matrix.matmul(matrix))).dispatches).toBe(parts);
  });

  test('a fast one is not left idle while a loop queues much work on few buffers', async () => {
    const { device } = await startPretending(1, { vendor: 'nvidia', architecture: 'hopper' });
    const matrix = repeated(2048, 2048);
    const products = (count) => () => Array.from({ length: count }, () => matrix.matmul(matrix).dispose());
    await countsOf(device, products(1));
    // The first starts at once, and sixteen make about a millisecond.
    expect(await countsOf(device, products(33))).toEqual({ dispatches: 33, submits: 3 });
  });

  test("attention's backward pass is cut too, until the GPU has proved fast", async () => {
    const { device } = await startPretending(0.2);
    const heads = repeated(8, 16384, 64);
    const both = () => tl.grad((qkv) => attention(...qkv, { causal: true }).sum())([heads, heads, heads]);
    expect((await countsOf(device, both)).submits).toBeGreaterThan(150);
    expect((await countsOf(device, both)).dispatches).toBeLessThan(12);
  });

  test('work that ended early, for short keys or for a failure, proves no speed', async () => {
    const gpu = await startPretending(1);
    const { device } = gpu;
    const [matrix, heads] = [repeated(4096, 4096), repeated(1, 8, 8192, 64)];
    const keyLengths = tl.tensor([1], { dtype: 'int32' });
    await countsOf(device, () => attention(heads, heads, heads, { keyLengths }));
    vi.spyOn(gpuDeviceOf(device), 'createBindGroup').mockImplementationOnce(() => {
      throw new Error('refused');
    });
    await expect(countsOf(device, () => matrix.matmul(matrix))).rejects.toThrow('refused');
    expect((await countsOf(device, () => matrix.matmul(matrix))).dispatches).toBe(9);
  });
});
