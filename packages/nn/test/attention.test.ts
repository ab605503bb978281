import { cpu } from '@tensorloom/backend-cpu';
import { concat, init, randn, registerBackend, tensor } from '@tensorloom/core';
import { flashAttention, multiHeadAttention, scaledDotProductAttention } from '@tensorloom/nn';
import { expect, test } from 'vitest';
import { expectClose } from './close.js';

registerBackend(cpu());
const device = await init();

test.each([scaledDotProductAttention, flashAttention])(
  '$name weighs values by the softmax of scores',
  async (attend) => {
    const q = tensor([1, 1], { shape: [2, 1] });
    const k = tensor([0, Math.log(3)], { shape: [2, 1] });
    const v = tensor([4, 8], { shape: [2, 1] });
    await expectClose(attend(q, k, v), [7, 7]);
    await expectClose(attend(q, k, v, { causal: true }), [4, 7]);
    await expectClose(attend(q, k, v, { scale: 2, blockSize: 1 }), [7.6, 7.6]);
  },
);

test.each([4, 2, 1])('multiHeadAttention attends in each head alone, with %i KV heads', async (numKvHeads) => {
  const q = randn([2, 5, 12], { seed: 1 });
  const k = randn([2, 7, 3 * numKvHeads], { seed: 2 });
  const v = randn([2, 7, 2 * numKvHeads], { seed: 3 });
  const heads = q.chunk(4, -1).map((query, head) => {
    const [key, value] = [k, v].map((x) => x.chunk(numKvHeads, -1)[Math.floor((head * numKvHeads) / 4)]);
    return query.matmul(key.transpose()).div(Math.sqrt(3)).softmax().matmul(value);
  });

  const before = device.stats().liveTensors;
  const y = multiHeadAttention(q, k, v, 4, { numKvHeads });
  expect(device.stats().liveTensors).toBe(before + 1);
  expect(y.shape).toEqual([2, 5, 8]);
  await expectClose(y, await concat(heads, -1).data());
});

test('multiHeadAttention names what it cannot split', () => {
  const x = randn([2, 10]);
  expect(() => multiHeadAttention(x, x, x, 3)).toThrow(/embed of 10 does not divide into 3 heads/);
  expect(() => multiHeadAttention(x, x, x, 0)).toThrow(/numHeads must be a whole number above 0/);
  expect(() => multiHeadAttention(randn([10]), x, x, 2)).toThrow(/q must be \[..., sequence, embed\]/);
});
