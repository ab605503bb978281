import { compile, grad, logSoftmax, randint, randn, scope, softmax } from '@tensorloom/core';
import { crossEntropy, layerNorm, rmsNorm } from '@tensorloom/core/fused';
import { afterAll, expect, test } from 'vitest';
import { start, stopAll, valuesOf } from './devices.js';

const device = await start();
afterAll(stopAll);

const idsBelow = (count, shape) => randint(0, count, shape, { seed: 1, dtype: 'int32' });

/** The kind of each step of a compiled function's plan. */
function stepsOf(fn, ...inputs) {
  const compiled = compile(fn);
  try {
    return [...compiled.explain(...inputs).matchAll(/^ +\d+\. (\w+)/gm)].map(([, kind]) => kind);
  } finally {
    compiled.dispose();
  }
}

test.each([
  ['softmax', ([x]) => softmax(x), ['softmax', 'softmaxGradient']],
  ['logSoftmax', ([x]) => logSoftmax(x), ['softmax', 'softmaxGradient']],
  ['layerNorm', ([x, weight]) => layerNorm(x, weight, weight), ['norm', 'normStatistics', 'normGradient']],
  ['rmsNorm', ([x, weight]) => rmsNorm(x, weight), ['norm', 'normStatistics', 'normGradient']],
  ['crossEntropy', ([x]) => crossEntropy(x, idsBelow(35, [5])), ['crossEntropy', 'crossEntropyGradient']],
])('%s runs fused kernels both ways, and primitives for a second derivative', (_, fn, kinds) => {
  const gradient = grad((inputs) => fn(inputs).square().sum());
  const curvature = grad((inputs) => gradient(inputs)[0].square().sum());
  const fusedStepsOf = (f) =>
    scope(() => stepsOf(f, [randn([5, 35]), randn([35])]).filter((kind) => /softmax|norm|crossEntropy/.test(kind)));
  expect(fusedStepsOf(gradient)).toEqual(kinds);
  expect(fusedStepsOf(curvature)).toEqual([]);
});

test("crossEntropy's gradient is the only tensor as large as the logits", () => {
  scope(() => {
    const [logits, ids, weight] = [randn([16, 4099]), idsBelow(4099, [16]), randn([4099])];
    const before = device.stats().liveBytes;
    grad((x) => crossEntropy(x, ids, { weight, labelSmoothing: 0.1 }))(logits);
    expect((device.stats().peakBytes - before) / (4 * logits.size)).toBeCloseTo(1, 1);
  });
});

test("an embedding's gradient is the same to the bit in every run", async () => {
  const [table, ids, cotangent] = [randn([3, 5]), idsBelow(3, [20_000]), randn([20_000, 5])];
  const gradient = grad((rows) => rows.take(ids).mul(cotangent).sum());
  const [first, ...others] = await Promise.all(Array.from({ length: 5 }, () => valuesOf(gradient(table))));
  for (const other of others) expect(other).toEqual(first);
});
