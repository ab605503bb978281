// Kernels are planned, and not run, at sizes that no software adapter could finish.
import { webgpu } from '@tensorloom/backend-webgpu';
import * as tl from '@tensorloom/core';
import { attention, crossEntropy, layerNorm, quantizedMatmul } from '@tensorloom/core/fused';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { start, stopAll } from './devices.js';

const LARGEST_BYTES = 2 ** 28;

beforeAll(async () => {
  const plugin = webgpu({ limits: 'default' });
  const withoutMemory = { allocate: () => ({}), free() {}, write() {}, launch() {} };
  await start({ ...plugin, start: async () => Object.assign(await plugin.start(), withoutMemory) });
});
afterAll(stopAll);

const side = fc.constantFrom(1, 3, 30, 200, 768, 2048, 5001, 8192, 11008, 20480, 28672, 50257, 300_000);
const problems = fc.tuple(side, side, side, fc.constantFrom('float32', 'float16'), fc.boolean(), fc.boolean());

/** Skips a problem in which a tensor, or its float32 intermediate, would itself be past the limit. */
function assumeFit(...sizes) {
  fc.pre(sizes.every((size) => size * 4 <= LARGEST_BYTES));
}

function matrix(rows, columns, dtype, isTransposed) {
  assumeFit(rows * columns);
  const stored = tl.zeros(isTransposed ? [columns, rows] : [rows, columns], { dtype }).add(1);
  return isTransposed ? stored.transpose() : stored;
}

const ids = (length) => tl.zeros([length], { dtype: 'int32' }).add(1);
const gradientOf = (fn, x) => tl.grad((x) => fn(x).sum())(x);

const OPS = {
  matmul(m, k, n, dtype, left, right) {
    assumeFit(m * n);
    return matrix(m, k, dtype, left).matmul(matrix(k, n, dtype, right));
  },
  quantizedMatmul(m, k, n, dtype) {
    assumeFit(m * n);
    fc.pre(k % 32 === 0);
    const ranges = matrix(n, k / 16, dtype).reshape([n, -1, 2]);
    return quantizedMatmul(matrix(m, k, dtype), { bits: 4, groupSize: 32, codes: matrix(n, k / 8, 'uint32'), ranges });
  },
  reductions(m, k, n, dtype, left) {
    fc.pre(m * k * n < 2 ** 31);
    assumeFit(m * n);
    const repeated = matrix(m, k, dtype, left).broadcastTo([n, m, k]);
    return [repeated.sum(2), repeated.argMax(2), repeated.max([0, 1])];
  },
  'scans and sorts'(m, k, _, dtype, left) {
    const x = matrix(m, k, dtype, left);
    return [x.cumSum(1), x.argSort(1)];
  },
  rows(m, k, _, dtype, left) {
    const losses = [(x) => x.softmax(), (x) => layerNorm(x), (x) => crossEntropy(x, ids(m))];
    return losses.map((fn) => gradientOf(fn, matrix(m, k, dtype, left)));
  },
  embedding(m, k, n, dtype, left) {
    assumeFit(k * n);
    return gradientOf((table) => table.take(ids(n)), matrix(m, k, dtype, left));
  },
  attention(m, k, _, dtype, left, causal) {
    const keys = matrix(k, 128, dtype, left);
    fc.pre(Math.max(m, k) < 100_000);
    return gradientOf((q) => attention(q, keys, keys, { causal }), matrix(m, 128, dtype));
  },
};

test.each(Object.keys(OPS))('%s: tensors within the default limits need no more than those', (name) => {
  const plans = fc.property(problems, (problem) => {
    tl.scope(() => void OPS[name](...problem));
  });
  expect(
    fc.defaultReportMessage(fc.check(plans, { seed: 1, numRuns: 150, includeErrorInReport: true })),
  ).toBeUndefined();
});
