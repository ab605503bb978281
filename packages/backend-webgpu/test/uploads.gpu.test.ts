import { gpuDeviceOf } from '@tensorloom/backend-webgpu';
import { scope, tensor } from '@tensorloom/core';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { start, stopAll, valuesOf } from './devices.js';

afterEach(stopAll);

/** A mebibyte, which is enough to go through a mapped buffer. */
const values = new Int32Array(2 ** 18);

/** Uploads into the buffer that the call before has given back to the pool, and whose kernel may not have run yet. */
const lastOf = (number) => scope(() => tensor(values.fill(number)).slice(-1).add(1));

function watchUploadBuffers(device) {
  const create = vi.spyOn(gpuDeviceOf(device), 'createBuffer');
  return () => create.mock.results.map(({ value }) => value).filter(({ label }) => label === 'upload');
}

test('a burst of large uploads keeps its order with kernels, and takes a bounded number of mapped buffers', async () => {
  const device = await start();
  await valuesOf(lastOf(0));
  const buffers = watchUploadBuffers(device);
  const numbers = Array.from({ length: 20 }, (_, i) => i);
  const results = await Promise.all(numbers.map(lastOf).map(valuesOf));
  expect(results.flat()).toEqual(numbers.map((number) => number + 1));
  expect(buffers().length).toBe(11);
});

test('one mapped buffer serves a run of uploads, and is freed when they have stopped', async () => {
  const device = await start();
  const buffers = watchUploadBuffers(device);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  for (const number of [1, 2, 3]) expect(await valuesOf(lastOf(number))).toEqual([number + 1]);
  expect(buffers().map(({ mapState }) => mapState)).toEqual(['mapped']);
  vi.runAllTimers();
  expect(buffers().map(({ mapState }) => mapState)).toEqual(['unmapped']);
  expect(await valuesOf(lastOf(4))).toEqual([5]);
});
