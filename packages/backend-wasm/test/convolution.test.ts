import { cpu } from '@tensorloom/backend-cpu';
import { wasm } from '@tensorloom/backend-wasm';
import * as tl from '@tensorloom/core';
import { conv2d } from '@tensorloom/core/fused';
import { afterAll, beforeAll, expect, test } from 'vitest';

const plugin = wasm({ name: 'forward only', threads: 1 });
const forwardOnly = {
  ...plugin,
  async start() {
    const backend = await plugin.start();
    const { convolutionGradient: _, ...offers } = backend.offers;
    return Object.assign(backend, { offers });
  },
};
const plugins = [cpu(), wasm({ threads: 1 }), forwardOnly];
let devices: tl.Device[];

beforeAll(async () => {
  for (const each of plugins) tl.registerBackend(each);
  devices = await Promise.all(plugins.map(({ name }) => tl.getDevice(name)));
});
afterAll(() => Promise.all(plugins.map(({ name }) => tl.unregisterBackend(name))));

/** The result, the gradients, and the gradients of those. Whole numbers make them exact. */
function derivatives(device, xShape, weightShape, options) {
  const whole = (shape, seed) => tl.randint(-2, 3, shape, { seed, device, dtype: 'float32' });
  const weighed = (each) => each.mul(whole(each.shape, 4)).sum();
  const inputs = [xShape, weightShape, [weightShape[0]]].map(whole);
  const gradients = tl.grad((all) => weighed(conv2d(...all, options)));
  const second = tl.grad((all) =>
    gradients(all)
      .map(weighed)
      .reduce((a, b) => a.add(b)),
  );
  return [conv2d(...inputs, options), ...gradients(inputs), ...second(inputs)].map((each) => each.dataSync());
}

test.each([
  ['padding', [2, 3, 6, 7], [9, 3, 3, 2], { padding: 'same' }],
  ['more padding than taps', [2, 9, 3, 3], [9, 9, 2, 2], { padding: [4, 2] }],
  ['a stride', [2, 4, 13, 14], [6, 2, 3, 5], { stride: [2, 3], padding: [1, 2], groups: 2 }],
  ['gaps between windows', [1, 2, 11, 14], [5, 2, 2, 1], { stride: [3, 4] }],
  ['stride and dilation', [1, 2, 17, 25], [9, 2, 3, 5], { stride: [2, 6], dilation: [3, 4], padding: 1 }],
  ['two outputs for each input', [2, 3, 9, 20], [6, 1, 3, 3], { stride: [1, 2], dilation: [2, 1], groups: 3 }],
  ['a row of several patches', [1, 1, 1, 4200], [1, 1, 1, 2], { padding: [0, 3] }],
  ['an empty batch', [0, 2, 4, 4], [3, 2, 2, 2], { stride: 2 }],
])('with %s, the kernels and their decompositions agree up to second derivatives', (_, ...problem) => {
  const [expected, ...found] = devices.map((device) => tl.scope(() => derivatives(device, ...problem)));
  expect(found).toEqual([expected, expected]);
});

test('a convolution and its gradients hold no windows', async () => {
  const [, device] = devices;
  const inputs = [tl.ones([4, 9, 32, 32], { device }), tl.ones([9, 9, 5, 5], { device })];
  const gradients = tl.grad(([x, weight]) => conv2d(x, weight, null, { padding: 2 }).sum());
  const { kernels } = await device.profile(() => gradients(inputs));
  const calls = Object.fromEntries(kernels.map(({ name, calls }) => [name, calls]));
  expect(calls).toMatchObject({ convolution: 2, convolutionGradient: 1 });
  expect(calls).not.toHaveProperty('matmul');
});
