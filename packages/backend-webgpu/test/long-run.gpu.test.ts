import { gpuDeviceOf } from '@tensorloom/backend-webgpu';
import * as tl from '@tensorloom/core';
import { afterEach, expect, test } from 'vitest';
import { letFinalizersRun } from '../../../test/steady-counts.js';
import { THOROUGH } from '../../../test/thorough.js';
import { BindGroupCensus } from '../src/device/bind-group-census.js';
import { BindGroups } from '../src/dispatch/bind-groups.js';
import { Pipelines } from '../src/dispatch/pipelines.js';
import { countCreations, start, stopAll, stopRunningKernels } from './devices.js';

const CAPS = { pooledBytes: 2 ** 29, pipelines: 1024, bindGroups: 16_384 };

afterEach(stopAll);

test('10,000 mixed ops over 2,000 shapes leave nothing live, and make few objects', async () => {
  const device = await start();
  const made = countCreations(device);
  const sums = [];
  for (let rows = 2; rows < 42; rows++) {
    for (let columns = 2; columns < 52; columns++) {
      const order = Array.from({ length: rows }, (_, row) => rows - 1 - row);
      const [sum] = tl.scope(() => {
        const x = tl.full([rows, columns], 2).add(tl.tensor(order, { shape: [rows, 1] }));
        const taken = x.take(tl.tensor(order, { dtype: 'int32' }));
        return [taken.cumSum(0).slice(-1).sum().item()];
      });
      sums.push(sum.then((found) => found - columns * (2 * rows + (rows * (rows - 1)) / 2)));
    }
    await device.synchronize();
    expect(device.stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
  }
  expect(await Promise.all(sums)).toEqual(Array(2000).fill(0));
  const { dispatches, pooledBytes, peakBytes } = device.stats();
  expect(dispatches).toBeGreaterThanOrEqual(10_000);
  expect(pooledBytes).toBeLessThan(40 * peakBytes);
  expect(made.createShaderModule).toBeLessThan(40);
  expect(made.createBindGroup).toBeLessThan(2000);
});

test('buffers of ever new sizes are destroyed once the pool is full', async () => {
  const device = await start();
  stopRunningKernels(device);
  const gpu = gpuDeviceOf(device);
  const create = gpu.createBuffer.bind(gpu);
  let held = 0;
  gpu.createBuffer = (descriptor) => {
    const buffer = create(descriptor);
    const destroy = buffer.destroy.bind(buffer);
    held += descriptor.size;
    buffer.destroy = () => {
      held -= descriptor.size;
      destroy();
    };
    return buffer;
  };
  for (let mebibytes = 1; mebibytes <= 100; mebibytes++) tl.zeros([mebibytes, 2 ** 18]).dispose();
  await device.synchronize();
  expect(held).toBe(device.stats().pooledBytes);
  expect(held).toBeGreaterThan(CAPS.pooledBytes / 2);
  expect(held).toBeLessThanOrEqual(CAPS.pooledBytes);
});

test('ten times the rows take ten times the memory, and no more dispatches', async () => {
  const device = await start();
  stopRunningKernels(device);
  const loss = (weights, x) => x.matmul(weights).gelu().softmax().square().mean();
  const costOf = (rows) => {
    const before = device.stats().dispatches;
    tl.scope(() => void tl.grad(loss)(tl.zeros([64, 64]), tl.zeros([rows, 64])));
    return { bytes: device.stats().peakBytes, dispatches: device.stats().dispatches - before };
  };
  const [usual, large] = [10_000, 100_000].map(costOf);
  expect(large.bytes / usual.bytes).toBeLessThanOrEqual(10);
  expect(large.dispatches).toBe(usual.dispatches);
});

test(
  'a loop that never disposes of its tensors goes on past the bind groups that lavapipe can hold',
  THOROUGH,
  async () => {
    letFinalizersRun();
    const device = await start();
    let x = tl.zeros([]);
    for (let step = 1; step <= 100_000; step++) {
      x = x.add(1);
      if (step % 200 === 0) await device.synchronize();
    }
    expect(await x.item()).toBe(100_000);
  },
);

test('more bind groups at once than lavapipe can hold are a LimitError', () => {
  const census = new BindGroupCensus();
  for (let count = 0; count < 60_000; count++) census.add({});
  census.assertRoom();
  census.add({});
  expect(() => census.assertRoom()).toThrow(tl.LimitError);
});

/** No run of a bearable length fills these caches, so they get a device that makes empty objects. */
const idleDevice = new Proxy({}, { get: (_, name) => (name === 'popErrorScope' ? async () => null : () => ({})) });

test.each([
  [
    'pipelines',
    (cache = new Pipelines(idleDevice)) =>
      (id) =>
        cache.obtain({ source: `${id}`, bindings: [] }, false),
  ],
  [
    'bindGroups',
    (cache = new BindGroups(idleDevice, {}), place = { id: 0 }, pipeline = { layouts: {} }) =>
      (id) =>
        cache.obtain({ recipe: { bindings: [{ start: 0 }] }, pipeline, buffers: [{ id }] }, place),
  ],
])('the cache of %s keeps the latest, and none from beyond its cap', (name, open) => {
  const obtain = open();
  const made = Array.from({ length: 3 * CAPS[name] }, (_, id) => obtain(id));
  const isKept = (age) => obtain(made.length - age) === made.at(-age);
  expect([isKept(CAPS[name] / 2), isKept(CAPS[name] + 1)]).toEqual([true, false]);
});
