import { gpuDeviceOf, webgpu } from '@tensorloom/backend-webgpu';
import { randint, scope } from '@tensorloom/core';
import { afterEach, expect, test, vi } from 'vitest';
import { start, startReference, stopAll } from './devices.js';

// No adapter at hand groups its threads in these ways, which WebGPU allows, so the shaders are edited to see them.

afterEach(stopAll);

function compute(device) {
  return Promise.all(
    scope(() => {
      const x = randint(-9, 9, [36, 2048], { seed: 1, dtype: 'float32', device });
      return [x.sum(1), x.sum(0), x.argMax(1)].map((result) => result.data());
    }),
  );
}

test.for([
  [
    'threads whose numbers do not follow their lanes',
    /thread: u32(, @builtin\(subgroup_id[^{]*\{)/,
    'own: u32$1 let thread = (own * 37u + 5u) % 256u;',
  ],
  ['subgroups that are partly filled', 'are_full = subgroups', 'are_full = (subgroups + 1u)'],
])('teams join by subgroups with %s', async ([, pattern, replacement], { skip }) => {
  const expected = await compute(await startReference());
  const device = await start(webgpu({ variants: ['join by subgroups'] }));
  skip(!device.info.features.includes('subgroups'), 'this adapter has no subgroups');
  const gpu = gpuDeviceOf(device);
  const real = gpu.createShaderModule.bind(gpu);
  let edits = 0;
  vi.spyOn(gpu, 'createShaderModule').mockImplementation(({ code }) => {
    const edited = code.replace(pattern, replacement);
    edits += Number(edited !== code);
    return real({ code: edited });
  });
  expect(await compute(device)).toEqual(expected);
  expect(edits).toBeGreaterThanOrEqual(3);
});
