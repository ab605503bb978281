import { afterEach, expect, test, vi } from 'vitest';
import { warmUpDecoder } from '../src/worker/measure-decoding.js';
import { timeBatches } from '../src/worker/timing.js';

afterEach(() => vi.restoreAllMocks());

/** A device on a clock of its own, where a call that starts at `now` takes `costAt(now)` milliseconds. */
function simulate(costAt) {
  const device = {
    now: 0,
    calls: 0,
    async run(calls) {
      for (let i = 0; i < calls; i++, device.calls++) device.now += costAt(device.now);
    },
  };
  vi.spyOn(performance, 'now').mockImplementation(() => device.now);
  return device;
}

test('no batch is timed, or sized, while the clocks rise', async () => {
  const { run } = simulate((now) => (now < 300 ? 4 : 1));
  expect(await timeBatches(run, 60)).toEqual({ milliseconds: 1, batches: [1, 1, 1, 1, 1], callsPerBatch: 60 });
});

test('the warm-up costs a slow contender no further call', async () => {
  const device = simulate(() => 5000);
  expect((await timeBatches(device.run, 60)).batches).toEqual([5000]);
  expect(device.calls).toBe(3);
});

test('a decoder whose runs are shorter than the warm-up runs again', async () => {
  const device = simulate(() => 1);
  async function* decode() {
    for (let token = 0; token < 100; token++) yield await device.run(1);
  }
  await warmUpDecoder({ decode }, 360);
  expect(device.calls).toBeGreaterThanOrEqual(360);
  expect(device.calls).toBeLessThan(370);
});
