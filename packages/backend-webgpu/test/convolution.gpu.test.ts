import * as tl from '@tensorloom/core';
import { conv2d } from '@tensorloom/core/fused';
import { afterAll, expect, test } from 'vitest';
import { keepSubgroupMatrices } from '../../../test/thorough.js';
import { start, stopAll } from './devices.js';

keepSubgroupMatrices();
const device = await start();
afterAll(stopAll);

const loss = ([x, weight]) =>
  conv2d(x, weight, null, { padding: 1, groups: x.shape[1] / weight.shape[1] })
    .square()
    .mean();

/** The products among the shaders of both passes, without the sizes of their tiles. */
function productsOf(weightShape, options = {}) {
  const step = tl.compile(tl.grad(loss, options));
  const source = step.source([tl.randn([2, 16, 8, 8]), tl.randn(weightShape)]);
  return source.match(/(?<=^\/\/ )(convolution|matmul)[a-z ,]*\(\w+/gm).sort();
}

test.each([
  [
    [16, 16, 3, 3],
    ['convolution (tile', 'convolution (tile', 'convolution gradient (tile'],
  ],
  [
    [16, 1, 3, 3],
    ['convolution (direct', 'convolution (direct', 'convolution gradient, direct (teams'],
  ],
])('a weight of %j needs no copy of the windows in either direction', (shape, expected) => {
  expect(productsOf(shape)).toEqual(expected);
});

test('under mixed precision, both gradients stay on subgroup matrices', ({ skip }) => {
  skip(!device.info.features.includes('chromium-experimental-subgroup-matrix'), 'this adapter has none');
  const expected = ['convolution (matrix', 'convolution (matrix', 'convolution gradient (matrix'];
  expect(productsOf([16, 16, 3, 3], { precision: 'mixed' })).toEqual(expected);
});
