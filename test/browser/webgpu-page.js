// Runs in the browser, as a user's own module would.
import { tune, webgpu } from '@tensorloom/backend-webgpu';
import { runConformance } from '@tensorloom/conformance';
import { getDevice, ones, registerBackend } from '@tensorloom/core';

registerBackend(webgpu());

export async function conform(filter) {
  const { passed, results } = await runConformance(webgpu({ name: 'tried' }), { seed: 3, filter });
  return { passed, others: results.filter(({ status }) => status !== 'passed') };
}

/** The milliseconds that each of so many reads takes, with the small op before it. */
export async function timeReads(count) {
  const device = await getDevice('webgpu');
  const x = ones([4], { device });
  const times = [];
  while (times.length <= count) {
    const began = performance.now();
    const y = x.add(1);
    await y.data();
    times.push(performance.now() - began);
    y.dispose();
  }
  // The first one has waited for the compiler.
  return { adapter: device.info.adapter, times: times.slice(1) };
}

/** Counts the submits of nothing that come during some reads, and those that come while the page is idle afterwards. */
export async function countEmptySubmits() {
  const { submit } = GPUQueue.prototype;
  let count = 0;
  GPUQueue.prototype.submit = function (buffers) {
    if (buffers.length === 0) count++;
    submit.call(this, buffers);
  };
  await timeReads(20);
  await (await getDevice('webgpu')).synchronize();
  const pause = () => new Promise((resolve) => setTimeout(resolve, 250));
  await pause();
  const whileReading = count;
  await pause();
  GPUQueue.prototype.submit = submit;
  return { whileReading, whileIdle: count - whileReading };
}

/** The timings of the first problem of `tune`, and how often it fetched timestamps for them. */
export function tuneOneProblem() {
  const { resolveQuerySet } = GPUCommandEncoder.prototype;
  let resolved = 0;
  GPUCommandEncoder.prototype.resolveQuerySet = function (...args) {
    resolved++;
    resolveQuerySet.apply(this, args);
  };
  return new Promise((resolve, reject) => {
    const controller = new AbortController();
    const onProgress = ({ timings }) => {
      controller.abort();
      resolve({ timings, resolved });
    };
    tune({ onProgress, signal: controller.signal }).catch(reject);
  });
}
