import { webgpu } from '@tensorloom/backend-webgpu';
import * as tl from '@tensorloom/core';
import { attention, crossEntropy, layerNorm, quantizedMatmul } from '@tensorloom/core/fused';
import { chooseTokens, tabulateDraws } from '@tensorloom/core/toolkit';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { start, startReference, stopAll } from './devices.js';

// Limits so low that small tensors meet what large ones do on real devices: buffers beyond one binding, and folded grids.
const BINDING_BYTES = 16384;
const devices = {};

beforeAll(async () => {
  const limits = { maxStorageBufferBindingSize: BINDING_BYTES };
  devices.windows = await start(webgpu({ name: 'windows', limits }));
  devices.buffers = await start(webgpu({ name: 'buffers', limits: { ...limits, maxBufferSize: 2 * BINDING_BYTES } }));
  devices.grid = await start(webgpu({ name: 'grid', limits: { maxComputeWorkgroupsPerDimension: 256 } }));
  devices.cpu = await startReference();
});
afterAll(stopAll);

/** Small integers, so that every sum is exact in any order. */
function compute(device, run) {
  let seed = 0;
  const make = (shape, dtype = 'float32', bound = 4) =>
    tl.randint(-bound, bound, shape, { seed: seed++, dtype, device });
  return tl.scope(() => [run(make).data()])[0];
}

async function expectAgreement(device, run, tolerance = 0) {
  const [found, expected] = await Promise.all([compute(device, run), compute(devices.cpu, run)]);
  const differs = (value, i) => !Object.is(value, found[i]) && !(Math.abs(value - found[i]) <= tolerance);
  expect([found.length, expected.findIndex(differs)]).toEqual([expected.length, -1]);
}

function quantizedWeight(make, columns, depth) {
  const codes = make([columns, depth / 8], 'int32', 2 ** 30)
    .abs()
    .cast('uint32');
  const lows = make([columns, depth / 32]);
  return { bits: 4, groupSize: 32, codes, ranges: tl.stack([lows, lows.add(15)], 2) };
}

function quantizedProduct(make, rows) {
  return quantizedMatmul(make([rows, 64]).div(1024), quantizedWeight(make, 700, 64), make([700]));
}

test.each([
  [
    'a map over flipped and transposed views',
    (make) =>
      make([101, 99])
        .flip(0)
        .add(make([99, 101]).transpose()),
  ],
  ['a packed concat', (make) => tl.concat([make([77, 131], 'float16'), make([77, 130], 'float16')], 1)],
  ['a sum of all', (make) => make([30_001]).sum()],
  ['a sum of columns', (make) => make([150, 101]).sum(0)],
  ['argMax of all', (make) => make([130, 101], 'float32', 5000).transpose().argMax()],
  ['argMin of columns, with ties', (make) => make([150, 101]).argMin(0)],
  ['a long running sum', (make) => make([20_003]).cumSum(0)],
  ['running sums of columns', (make) => make([150, 101]).greater(0).cumSum(0)],
  ['sorted rows', (make) => make([100, 70]).argSort()],
  ['sorted columns', (make) => make([150, 101]).sort(0)],
  ['the largest of rows', (make) => make([9, 2000], 'float16', 500).topK(7).indices],
  ['many of the largest of rows', (make) => make([9, 2000], 'float16', 500).topK(200).indices],
  ['the largest of columns', (make) => make([150, 101]).topK(7, { axis: 0 }).indices],
  [
    'the tokens of a batch',
    (make) => {
      const logits = make([5, 4200], 'float16');
      const rows = [0, 1, 2, 3, 4].map((row) => ({ temperature: row, topP: 0.3071, nextSeed: () => row }));
      return chooseTokens(logits, tabulateDraws(rows, logits.device));
    },
  ],
  ['an embedding', (make) => make([500, 33]).take(make([7, 40], 'int32', 520), 0, { outOfRange: 'ignore' })],
  [
    'a scatter',
    (make) => make([500, 33]).scatterAdd(make([200, 33], 'int32', 520), make([200, 33]), 0, { outOfRange: 'ignore' }),
  ],
  [
    "an embedding's gradient",
    (make) =>
      tl.grad((table) =>
        table
          .take(make([7, 40], 'int32', 520), 0, { outOfRange: 'ignore' })
          .mul(make([7, 40, 33]))
          .sum(),
      )(make([500, 33])),
  ],
  ['a tied head for one token', (make) => make([1, 32]).matmul(make([700, 32]).transpose())],
  ['a tied head for many', (make) => make([20, 32]).matmul(make([700, 32]).transpose())],
  ['a product cut along its sum', (make) => make([12, 600]).gemm(make([600, 36]), { c: make([36]), alpha: 2 })],
  ['a vector cut along its sum', (make) => make([600]).gemm(make([600, 36]), { c: make([36]) })],
])('%s works beyond one binding', (_, run) => expectAgreement(devices.windows, run));

test.each([
  ['softmax of rows', (make) => make([150, 101]).softmax()],
  ['softmax of columns', (make) => make([150, 101]).softmax(0)],
  ['layerNorm', (make) => layerNorm(make([150, 101]), make([101]))],
  [
    "layerNorm's gradient",
    (make) =>
      tl.grad((x) =>
        layerNorm(x)
          .mul(make([150, 101]))
          .sum(),
      )(make([150, 101])),
  ],
  ['crossEntropy', (make) => crossEntropy(make([1500, 11]), make([1500], 'int32').abs(), { reduction: 'none' })],
  [
    "crossEntropy's gradient",
    (make) => tl.grad((x) => crossEntropy(x, make([150], 'int32', 100).abs(), { reduction: 'sum' }))(make([150, 101])),
  ],
  [
    "crossEntropy's gradient in rows that are each too long",
    (make) => tl.grad((x) => crossEntropy(x, make([3], 'int32', 5000).abs(), { reduction: 'sum' }))(make([3, 5001])),
  ],
  ['a quantised product for one token', (make) => quantizedProduct(make, 1)],
  ['a quantised product for many', (make) => quantizedProduct(make, 70)],
  ['attention on many heads', (make) => attention(make([8, 40, 16]), make([4, 70, 16]), make([4, 70, 16]))],
  [
    'attention on one long head',
    (make) => attention(make([5, 16]), make([400, 16]), make([400, 16]), { causal: true }),
  ],
])('%s works beyond one binding', (_, run) => expectAgreement(devices.windows, run, 1e-5));

// In each of these the tensors fit a binding, and the sums of their parts do not.
test.each([
  [
    'a product',
    (make) =>
      make([61, 1])
        .broadcastTo([61, 1024])
        .gemm(make([1, 60]).broadcastTo([1024, 60]), { c: make([60]) }),
  ],
  ['a vector', (make) => make([4096]).matmul(make([1, 4000]).broadcastTo([4096, 4000]))],
  ['a sum', (make) => make([4000, 1]).broadcastTo([4000, 2000]).sum(1)],
  [
    'a quantised product',
    (make) =>
      quantizedMatmul(make([130, 1]).div(1024).broadcastTo([130, 1024]), quantizedWeight(make, 30, 1024), make([30])),
  ],
])('%s in parts works when they are too many for one binding', (_, run) => expectAgreement(devices.windows, run, 1e-5));

test.each([
  [
    'a product',
    (make) =>
      make([80, 80])
        .transpose()
        .matmul(make([80, 80])),
  ],
  ['a reduction', (make) => make([2, 6000], 'float16').sum(0)],
])('%s that is cut along its sum needs no buffer beyond the limit', (_, run) => expectAgreement(devices.buffers, run));

test('a row too long to sort is a LimitError at the call', () => {
  const row = tl.zeros([BINDING_BYTES], { device: devices.windows });
  expect(() => row.sort()).toThrow(
    expect.objectContaining({ name: 'LimitError', message: expect.stringContaining('16384') }),
  );
});

test.each([
  ['map', (make) => make([70_001]).add(1)],
  ['reduce', (make) => make([9001, 9]).max(1)],
  ['matmul', (make) => make([301, 9, 3]).matmul(make([301, 3, 9]))],
  ['softmax', (make) => make([9001, 20]).softmax()],
  ['attention', (make) => attention(make([301, 2, 4]), make([301, 3, 4]), make([301, 3, 4]))],
])('the grid of %s folds', (_, run) => expectAgreement(devices.grid, run, 1e-5));
