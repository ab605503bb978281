import { compile, grad, randn, tensor } from '@tensorloom/core';
import { attention } from '@tensorloom/core/fused';
import { afterAll, expect, test } from 'vitest';
import { keepSubgroupMatrices } from '../../../test/thorough.js';
import { start, stopAll } from './devices.js';

keepSubgroupMatrices();
const device = await start();
afterAll(stopAll);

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

test('the backward pass stays fused too, and makes no product of its own', async () => {
  const [inputs, options] = problem(40, 70, 'float32');
  const kernels = await kernelsOf(() => grad((tracked) => attention(...tracked, options).sum())(inputs));
  expect(kernels.flatMap((name) => /^gradient of (\w)/.exec(name)?.[1] ?? [])).toEqual(['q', 'k', 'v']);
  expect(kernels.filter((name) => name.startsWith('matmul'))).toEqual([]);
});
