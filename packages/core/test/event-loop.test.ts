import { stat } from 'node:fs/promises';
import { cpu } from '@tensorloom/backend-cpu';
import { check, getDevice, registerBackend, tensor, unregisterBackend, variable, zeros } from '@tensorloom/core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { useFreshDevice } from './device.js';

const fresh = useFreshDevice();

function otherDevice() {
  registerBackend(cpu({ name: 'other' }));
  onTestFinished(() => unregisterBackend('other'));
  return getDevice('other');
}

/** Repeats `step` in each of the loops until a timer and a file operation have ended. Gives whether they did. */
async function letsOthersRun(...steps) {
  let waiting = 2;
  setTimeout(() => waiting--, 1);
  stat('.').then(() => waiting--);
  const deadline = Date.now() + 20_000;
  const loop = async (step) => {
    while (waiting > 0 && Date.now() < deadline) await step();
  };
  await Promise.all(steps.map(loop));
  return waiting === 0;
}

test.each(['data', 'array', 'item', 'bytes'])('a loop that awaits %s lets timers and I/O run', async (read) => {
  const x = tensor([1]);
  expect(await letsOthersRun(() => x[read]())).toBe(true);
});

test('so does one that moves a tensor, synchronizes, reads nothing, or fails', async () => {
  const [x, empty, other] = [tensor([1]), zeros([0]), await otherDevice()];
  expect(await letsOthersRun(async () => (await x.to(other)).dispose())).toBe(true);
  expect(await letsOthersRun(() => fresh.device.synchronize())).toBe(true);
  expect(await letsOthersRun(() => empty.data())).toBe(true);
  const fail = () => {
    check(x.less(0), 'no');
    return x.data().catch(() => {});
  };
  expect(await letsOthersRun(fail)).toBe(true);
});

test('so do several loops at once', async () => {
  const [x, y] = [tensor(1), tensor(2, { device: await otherDevice() })];
  const steps = [x, y, x].map((each) => () => each.item());
  expect(await letsOthersRun(...steps)).toBe(true);
});

const outlastSlice = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);

test('reads that wait for a turn give the values at their calls, in order', async () => {
  const [x, values] = [variable(tensor(0)), []];
  const reads = [1, 2, 3].map((value) => {
    if (value === 2) outlastSlice();
    x.assign(tensor(value));
    return x.item().then((read) => values.push(read));
  });
  await Promise.all(reads);
  expect(values).toEqual([1, 2, 3]);
});

test('fake timers hold no read back', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  for (const value of [1, 2]) {
    outlastSlice();
    vi.advanceTimersByTime(1000);
    expect(await tensor(value).item()).toBe(value);
  }
});
