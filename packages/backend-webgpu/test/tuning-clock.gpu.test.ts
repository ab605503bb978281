import { tune } from '@tensorloom/backend-webgpu';
import { expect, test } from 'vitest';
import { ownGpuAdapter } from './devices.js';

const CHROME_STEP = 65_536;

/** A device that skips the kernels that are timed. Its timestamps are rounded as Chrome's are, and each dispatch adds `nanoseconds` to them. */
async function deviceWithClock(nanoseconds) {
  const device = await (await ownGpuAdapter()).requestDevice({ requiredFeatures: ['timestamp-query'] });
  const createEncoder = device.createCommandEncoder.bind(device);
  let now = 0;
  device.createCommandEncoder = () => {
    const stamps = [];
    const stamp = () => stamps.push(BigInt(now - (now % CHROME_STEP)));
    const pass = { setPipeline() {}, setBindGroup() {}, dispatchWorkgroups: () => (now += nanoseconds), end: stamp };
    const encoder = createEncoder();
    const beginUntimed = encoder.beginComputePass.bind(encoder);
    return Object.assign(encoder, {
      beginComputePass: (timed) => (timed ? stamp() && pass : beginUntimed()),
      resolveQuerySet: (_set, _first, _count, buffer) =>
        device.queue.writeBuffer(buffer, 0, BigUint64Array.from(stamps)),
    });
  };
  // The timestamps are written from the host.
  const createBuffer = device.createBuffer.bind(device);
  const [QUERY_RESOLVE, COPY_DST] = [0x200, 0x8];
  device.createBuffer = ({ usage, ...rest }) =>
    createBuffer({ ...rest, usage: usage & QUERY_RESOLVE ? usage | COPY_DST : usage });
  return device;
}

/** The milliseconds of each variant on the first problem. */
async function firstTimings(device) {
  const controller = new AbortController();
  const onProgress = ({ timings }) => controller.abort(timings.map(({ milliseconds }) => milliseconds));
  await expect(tune({ device, limits: 'default', onProgress, signal: controller.signal })).rejects.toBeInstanceOf(
    Array,
  );
  device.destroy();
  return controller.signal.reason;
}

test("tune times by timestamps, to 2% though a kernel is shorter than Chrome's rounding of them", async () => {
  const timings = await firstTimings(await deviceWithClock(50_000));
  expect(timings.length).toBeGreaterThan(1);
  for (const milliseconds of timings) expect(Math.abs(milliseconds / 0.05 - 1)).toBeLessThan(0.02);
});

test("where timestamps stand still, tune takes the host's clock", async () => {
  const timings = await firstTimings(await deviceWithClock(0));
  expect(timings.length).toBeGreaterThan(1);
  for (const milliseconds of timings) expect(milliseconds > 0 && milliseconds < Infinity).toBe(true);
});
