import { gpuDeviceOf } from '@tensorloom/backend-webgpu';
import { compile, grad, manualSeed, randn, tensor } from '@tensorloom/core';
import { attention } from '@tensorloom/core/fused';
import { afterAll, expect, test } from 'vitest';
import { keepSubgroupMatrices, THOROUGH } from '../../../test/thorough.js';
import { start, startReference, stopAll, valuesOf } from './devices.js';

keepSubgroupMatrices();
const device = await start();
const reference = await startReference();
afterAll(stopAll);

/** A software adapter takes minutes to compile the shaders of wide heads. */
const THOROUGH_AND_LONG = { ...THOROUGH, timeout: 900_000 };

/** The arguments of a call with every option. */
function problem(queries, keys, dtype) {
  const inputs = [[1, 4, queries, 4], ...Array(2).fill([1, 2, keys, 4])].map((shape) => randn(shape, { dtype }));
  const mask = randn([queries, keys]).greater(-1);
  const keyLengths = tensor([keys - 3], { dtype: 'int32' });
  return [inputs, { mask, keyLengths, causal: true, window: keys - 9, softcap: 5, dropout: 0.1 }];
}

async function kernelsOf(run) {
  return (await device.profile(run)).timeline.map(({ name }) => name);
}

const halfKernel = device.info.features.includes('chromium-experimental-subgroup-matrix')
  ? /^matrix-attention /
  : /^attention /;

test.each([
  [40, 70, 'float32', [/^attention \d/]],
  [40, 70, 'float16', [halfKernel]],
  [1, 70, 'float32', [/^decode /]],
  [1, 2048, 'float32', [/^decode /]],
  [1, 2100, 'float32', [/^decode /, /^attention parts/]],
])('%i queries on %i keys in %s stay fused with every option', async (queries, keys, dtype, expected) => {
  const [inputs, options] = problem(queries, keys, dtype);
  expect(await kernelsOf(() => attention(...inputs, options))).toEqual(
    expected.map((name) => expect.stringMatching(name)),
  );
});

test('many heads on few keys take a short block', async () => {
  const [q, k] = [1, 20].map((rows) => randn([300, rows, 4]));
  expect(await kernelsOf(() => attention(q, k, k))).toEqual(['decode 128 threads 4 deep']);
});

test('wide heads stay fused', () => {
  const [q, k] = [1, 20].map((rows) => randn([2, rows, 264]));
  const attend = compile((queries) => attention(queries, k, k));
  expect(attend.source(q)).toMatch(/^\/\/ decode /m);
  expect(attend.source(k)).toMatch(/^\/\/ attention 1 rows/m);
});

test("one query's weights add up to 1 in the backward pass too, however large its scores", async () => {
  const [q, k] = [1, 40].map((rows) => randn([4, rows, 48], { seed: rows }).mul(1e5));
  const gradient = grad((v) => attention(q, k, v).sum())(randn([4, 40, 1]));
  expect(await gradient.sum().item()).toBeCloseTo(4, 4);
});

const gradientsAmong = (kernels) => kernels.flatMap((name) => /^gradient of (.*) \(/.exec(name)?.[1] ?? []);

test.each([
  ['float32', /^attention /],
  ['float16', halfKernel],
])('the backward pass in %s stays fused too, and makes no product of its own', async (dtype, variant) => {
  const [inputs, options] = problem(40, 70, dtype);
  const kernels = await kernelsOf(() => grad((tracked) => attention(...tracked, options).sum())(inputs));
  // With every option, the gradients of k and v together take nine buffers.
  const bindsAll = gpuDeviceOf(device).limits.maxStorageBuffersPerShaderStage >= 9;
  expect(gradientsAmong(kernels)).toEqual(bindsAll ? ['q', 'k and v'] : ['q', 'k', 'v']);
  for (const name of kernels.filter((each) => each.startsWith('gradient'))) expect(name.split('(')[1]).toMatch(variant);
  expect(kernels.filter((name) => name.startsWith('matmul'))).toEqual([]);
});

test('gradients are the same to the bit in every run', async () => {
  const [inputs, options] = problem(130, 70, 'float16');
  const gradient = grad((tracked) => attention(...tracked, options).sum());
  const run = () => {
    manualSeed(1);
    return Promise.all(gradient(inputs).map(valuesOf));
  };
  const first = await run();
  expect(first.every((values) => values.some((value) => value !== 0))).toBe(true);
  for (let i = 0; i < 3; i++) expect(await run()).toEqual(first);
});

test.for([
  ['values wider than a strip', 12, 40, {}, [0, 1, 2]],
  ['heads too wide for k and v together', 72, 4, { causal: 'topLeft' }, [0, 1, 2]],
  ['k alone', 8, 16, { causal: 'topLeft', window: 90 }, [1]],
  ['v alone', 5, 3, { causal: true, dropout: 0.9 }, [2]],
])('float16 gradients of transposed inputs match the reference: %s', THOROUGH_AND_LONG, async (row) => {
  const [, dim, valueDim, options, wanted] = row;
  const shapes = [150, 210, 210, 150].map((rows, i) => [rows, 2, i < 2 ? dim : valueDim]);
  const drawn = shapes.map((shape, seed) => randn(shape, { seed, dtype: 'float16', device: reference }));
  const gradientsFrom = (tensors) => {
    const all = tensors.map((x) => x.permute([1, 0, 2]));
    manualSeed(1);
    const gradients = grad((tracked) => {
      const [q, k, v, cotangent] = all.map((x, i) => tracked[wanted.indexOf(i)] ?? x);
      return attention(q, k, v, options).mul(cotangent).sum();
    })(wanted.map((i) => all[i]));
    return Promise.all(gradients.map((x) => valuesOf(x.cast('float32'))));
  };
  const expected = await gradientsFrom(drawn);
  const found = await gradientsFrom(await Promise.all(drawn.map((x) => x.to(device))));
  expected.forEach((values, i) => {
    // One place of a float16, and a little for sums that cancel.
    const isWrong = (value, at) => !(Math.abs(found[i][at] - value) <= 2 ** -10 * Math.abs(value) + 5e-5);
    expect(values.filter(isWrong)).toEqual([]);
  });
});
