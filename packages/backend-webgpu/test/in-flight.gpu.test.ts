// On a user's own device the host cannot block, so the backend behaves there as it does in a browser.
import { gpuBufferOf, webgpu } from '@tensorloom/backend-webgpu';
import * as tl from '@tensorloom/core';
import { afterEach, expect, test } from 'vitest';
import { ownGpuDevice, start, stopAll, valuesOf } from './devices.js';

afterEach(stopAll);

/** A device with counts of its submits. One is in flight until WebGPU has told of its end. */
async function startCounting() {
  const gpu = await ownGpuDevice();
  const device = await start(webgpu({ device: gpu }));
  await valuesOf(tl.zeros([2]).add(tl.tensor([1, 1])));
  await device.synchronize();
  const counts = { submitted: 0, finished: 0, mostInFlight: 0 };
  const { queue } = gpu;
  const [submit, whenDone] = [queue.submit.bind(queue), queue.onSubmittedWorkDone.bind(queue)];
  queue.submit = (buffers) => {
    counts.mostInFlight = Math.max(counts.mostInFlight, ++counts.submitted - counts.finished);
    submit(buffers);
  };
  queue.onSubmittedWorkDone = async () => {
    const { submitted } = counts;
    await whenDone();
    counts.finished = Math.max(counts.finished, submitted);
  };
  return { device, counts };
}

/** Adds up 1 to `count`. Each is uploaded into the buffer that the op before has just read, which ends a submit. */
function sumUpTo(count) {
  let sum = tl.zeros([2]);
  for (let term = 1; term <= count; term++) {
    const [before, added] = [sum, tl.tensor([term, term])];
    sum = before.add(added);
    for (const spent of [before, added]) spent.dispose();
  }
  return sum;
}

test.each([
  ['a read', (sum) => sum.data()],
  ['synchronize', (sum) => sum.device.synchronize()],
])('work that %s waits for goes to the GPU at most 32 submits at a time, in order', async (_, wait) => {
  const { device, counts } = await startCounting();
  const sum = sumUpTo(200);
  expect(counts.submitted).toBe(32);
  expect(device.hasPendingWork).toBe(true);
  await wait(sum);
  expect(counts.submitted).toBeGreaterThanOrEqual(200);
  expect(counts.mostInFlight).toBe(32);
  expect(await valuesOf(sum)).toEqual([20_100, 20_100]);
});

test('a loop that never yields is not held back without end', async () => {
  const { counts } = await startCounting();
  const sum = sumUpTo(1000);
  expect(counts.submitted).toBeGreaterThan(900);
  expect(await valuesOf(sum)).toEqual([500_500, 500_500]);
});

test('a buffer that is handed over has its work submitted, however much is in flight', async () => {
  const { counts } = await startCounting();
  gpuBufferOf(sumUpTo(100));
  expect(counts.submitted).toBeGreaterThanOrEqual(100);
});

test('a read that is held back rejects if the device is lost', async () => {
  const gpu = await ownGpuDevice();
  await start(webgpu({ device: gpu }));
  await valuesOf(sumUpTo(1));
  const read = sumUpTo(100).data();
  gpu.destroy();
  await expect(read).rejects.toThrow(tl.DeviceLostError);
});
