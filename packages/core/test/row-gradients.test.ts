import { cpu } from '@tensorloom/backend-cpu';
import { grad, init, logSoftmax, randn, registerBackend, scope, softmax, tensor } from '@tensorloom/core';
import { crossEntropy, layerNorm, rmsNorm } from '@tensorloom/core/fused';
import { expect, test } from 'vitest';

// The conformance suite holds backends to the CPU's backward passes. This holds those to their forward passes.

registerBackend(cpu());
const device = await init();

let seed = 0;
const random = (...shape) => randn(shape, { seed: seed++, dtype: 'float64' });
const ids = (values) => tensor(values, { dtype: 'int32' });
const weight = random(4).exp();

const lossSettings = ['mean', 'sum', 'none'].flatMap((reduction) =>
  [0, 0.2].flatMap((labelSmoothing) => [false, true].map((isWeighted) => ({ reduction, labelSmoothing, isWeighted }))),
);

test.each([
  ['softmax', [random(3, 4)], ([x]) => softmax(x, 0)],
  ['logSoftmax', [random(3, 4)], ([x]) => logSoftmax(x)],
  ['layerNorm', [random(2, 3, 4), random(4), random(3, 1)], (inputs) => layerNorm(...inputs)],
  ['layerNorm with only a bias', [random(3, 4), random(4)], ([x, bias]) => layerNorm(x, null, bias)],
  ['layerNorm of a constant', [random(3)], ([factor]) => layerNorm(ids([[1, 5, 2]]), factor)],
  ['layerNorm weighted by its input', [random(4)], ([x]) => layerNorm(x, x, x)],
  ['rmsNorm', [random(3, 4), random(4)], (inputs) => rmsNorm(...inputs, { eps: 0.5 })],
  ['crossEntropy of one row', [random(4)], ([x]) => crossEntropy(x, ids(2), { weight, labelSmoothing: 0.1 })],
  ...lossSettings.map(({ isWeighted, ...options }) => [
    `crossEntropy with ${JSON.stringify({ isWeighted, ...options })}`,
    [random(2, 4, 2)],
    ([x]) =>
      crossEntropy(x, ids([3, 1, 0, 2]).reshape([2, 2]), {
        ...options,
        ignoreIndex: 1,
        weight: isWeighted ? weight : null,
      }),
  ]),
])('the gradient of %s is its slope, and leaks nothing', (_, inputs, fn) => {
  const { liveTensors, liveBytes } = device.stats();
  scope(() => {
    const loss = (at) => fn(at).sin().sum();
    const gradients = grad(loss)(inputs);
    for (const [i, input] of inputs.entries()) {
      const direction = random(...input.shape);
      const moved = (step) => loss(inputs.with(i, input.add(direction.mul(step)))).dataSync()[0];
      expect(gradients[i].mul(direction).sum().dataSync()[0]).toBeCloseTo((moved(1e-6) - moved(-1e-6)) / 2e-6, 6);
    }
  });
  expect(device.stats()).toMatchObject({ liveTensors, liveBytes });
});

// The expected values are PyTorch's.
test.each([
  ['a masked class', [0, -Infinity], 0, [0, 0]],
  ['a masked target', [0, -Infinity], 1, [1, -1]],
  ['a row that is all masked', [-Infinity, -Infinity], 0, [NaN, NaN]],
  ['an infinite logit', [Infinity, 0], 0, [NaN, NaN]],
  ['nothing but an ignored row', [1, 2], -100, [0, 0]],
  ['a NaN in an ignored row', [NaN, 2], -100, [NaN, NaN]],
])("crossEntropy's gradient with %s", (_, logits, id, expected) => {
  const gradient = grad((x) => crossEntropy(x, ids([id])))(tensor([logits]));
  expect([...gradient.add(0).dataSync()]).toEqual(expected);
});
