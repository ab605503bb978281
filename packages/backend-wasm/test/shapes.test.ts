// Shapes that take a path of their own, and are too large or too rare for the conformance suite.
import { cpu } from '@tensorloom/backend-cpu';
import { compile, concat, full, getDevice, ones, randint, randn, registerBackend, zeros } from '@tensorloom/core';
import { expect, test } from 'vitest';
import { startWasm } from './devices.js';

registerBackend(cpu());
const reference = await getDevice('cpu');

/** Small whole numbers, whose sums are exact in any order. */
const wholes = (shape, seed, device) => randint(-3, 4, shape, { seed, device }).cast('float32');

test.each([
  [
    'a deep product with few results, and an epilogue',
    (on) =>
      compile((a, b, c) => a.matmul(b).add(c))(
        wholes([2, 5, 13001], 1, on),
        wholes([13001, 9], 2, on),
        wholes([9], 3, on),
      ),
  ],
  ['running sums down long columns', (on) => wholes([3, 20, 2051], 1, on).cumSum(1)],
  ['running sums of integers down columns', (on) => wholes([9, 37], 1, on).cast('int32').cumSum(0)],
  [
    'wide rows that hit many places of a table',
    (on) => {
      const ids = randint(-300, 310, [500, 1], { seed: 1, device: on }).broadcastTo([500, 131]);
      return wholes([300, 131], 2, on).scatterAdd(ids, wholes([500, 131], 3, on), 0, { outOfRange: 'ignore' });
    },
  ],
  [
    'a long product whose first part overflows a float32',
    (on) =>
      concat([
        full([200], 2, { device: on }),
        ones([2 ** 19], { device: on }),
        full([199], 0.5, { device: on }),
      ]).prod(),
  ],
])("%s: the reference's answer, exactly", async (_, compute) => {
  const [actual, expected] = [compute(await startWasm({ threads: 3 })), compute(reference)];
  expect(await actual.data()).toEqual(await expected.data());
});

test("scatterAdd's workspace does not grow with the table", async () => {
  const table = zeros([2 ** 20, 2], { device: await startWasm({ threads: 2 }) });
  const ids = randint(0, 2 ** 20, [100, 1], { device: table.device }).broadcastTo([100, 2]);
  const sums = table.scatterAdd(ids, ones([100, 2], { device: table.device }), 0);
  const { liveBytes, pooledBytes } = table.device.stats();
  expect(liveBytes + pooledBytes).toBeLessThan(2.1 * 4 * table.size);
  expect(await sums.sum().item()).toBe(200);
});

test('a softmax down columns is left to the reductions', async () => {
  const x = randn([64, 64], { device: await startWasm({ threads: 1 }) });
  const kindsAlong = async (axis) => (await x.device.profile(() => x.softmax(axis))).kernels.map(({ name }) => name);
  expect(await kindsAlong(1)).toEqual(['softmax']);
  expect(await kindsAlong(0)).toContain('reduce');
});
