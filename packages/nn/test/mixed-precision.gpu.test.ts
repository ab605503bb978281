import { gpuDeviceOf, webgpu } from '@tensorloom/backend-webgpu';
import { compile, getDevice, randint, randn, registerBackend, valueAndGrad } from '@tensorloom/core';
import { crossEntropy } from '@tensorloom/nn';
import { expect, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { describeMixedPrecision, errorOf, Gpt, MIXED, owned } from './mixed-precision.suite.js';

registerBackend(webgpu());
const device = await getDevice('webgpu');
describeMixedPrecision(device, { longRunOptions: THOROUGH });

const hasMatrices = gpuDeviceOf(device).features.has('chromium-experimental-subgroup-matrix');

/** The first word of the variant of each product that `fn` runs. */
async function productsOf(fn) {
  const { result, timeline } = await device.profile(fn);
  return { result, variants: timeline.flatMap(({ name }) => /^matmul \((\w+)/.exec(name)?.[1] ?? []) };
}

test.runIf(hasMatrices)("all of a mixed step's products are on subgroup matrices", async () => {
  const [model, ids] = [owned(new Gpt(device, 67, 32)), randint(0, 67, [3, 24], { device })];
  const gradients = (options) =>
    model.valueAndGrad(() => crossEntropy(model.forward(ids), ids.reshape([-1])), options)[1];
  const { result, variants } = await productsOf(owned(compile(() => gradients(MIXED))));
  // Four layers and the head, each with two gradients.
  expect(variants).toEqual(Array(15).fill('matrix'));
  expect(await errorOf(result, gradients({}))).toBeLessThan(0.01);
});

test.runIf(hasMatrices)('50,257 stays on subgroup matrices as columns, as the summed loop and as rows', async () => {
  const normal = (shape, seed) => randn(shape, { seed, device, dtype: 'float16' }).cast('float32');
  const factors = new Map([
    ['states', normal([65, 8], 1)],
    ['table', normal([50257, 8], 2)],
  ]);
  const weights = normal([65, 50257], 3).div(1024);
  const loss = (given) => {
    const logits = given.get('states').matmul(given.get('table').transpose());
    return [logits.mul(weights).sum(), logits];
  };
  const run = (options) => valueAndGrad(loss, { hasAux: true, ...options })(factors);
  const { result, variants } = await productsOf(() => run(MIXED));
  expect(variants).toEqual(['matrix', 'matrix', 'matrix']);
  const [[[, logits], found], [[, exact], expected]] = [result, run({})];
  for (const [ours, theirs] of [[logits, exact], ...[...found].map(([name, each]) => [each, expected.get(name)])]) {
    expect(await ours.sub(theirs).abs().max().div(theirs.abs().max()).item()).toBeLessThan(1e-3);
  }
});
