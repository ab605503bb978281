import { cpu } from '@tensorloom/backend-cpu';
import { type Device, init, registerBackend, unregisterBackend } from '@tensorloom/core';
import { afterEach, beforeEach } from 'vitest';

/** Gives each test of a file a fresh default device, so that its counters are the test's own. */
export function useFreshDevice() {
  let device: Device;
  beforeEach(async () => {
    registerBackend(cpu());
    device = await init();
  });
  afterEach(() => unregisterBackend('cpu'));
  return {
    get device() {
      return device;
    },
    live() {
      const { liveTensors, liveBytes } = device.stats();
      return { tensors: liveTensors, bytes: liveBytes };
    },
    /** By how much `fn` raises a counter. */
    count(counter, fn) {
      const before = device.stats()[counter];
      fn();
      return device.stats()[counter] - before;
    },
  };
}

export const NOTHING = { tensors: 0, bytes: 0 };

export function valuesOf(tensor) {
  return [...tensor.dataSync()];
}
