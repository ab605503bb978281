import { cpu } from '@tensorloom/backend-cpu';
import { compile, grad, init, manualSeed, ones, randn, registerBackend, scope, tensor } from '@tensorloom/core';
import { flashAttention } from '@tensorloom/nn';
import { expect, test } from 'vitest';
import { expectClose } from './close.js';

registerBackend(cpu());
const device = await init();

const inputs = [
  [2, 4, 9, 6],
  [2, 2, 21, 6],
  [2, 2, 21, 5],
  [9, 21],
].map((shape, seed) => randn(shape, { seed }));
const keyLengths = tensor([21, 5], { dtype: 'int32' });

function loss([q, k, v, mask], blockSize = 8) {
  const options = { mask, causal: true, window: 12, softcap: 2, keyLengths, dropout: 0.3, blockSize };
  return flashAttention(q, k, v, options).square().sum();
}

function seeded(fn) {
  manualSeed(3);
  return fn();
}

test('the backward pass gives what differentiating the forward one gives, at any block size', async () => {
  // Inside a second grad, attention has no rule of its own.
  const expected = [];
  grad((x) => {
    for (const gradient of seeded(() => grad(loss)(inputs))) expected.push(gradient.data());
    return x;
  })(ones([]));
  for (const differentiate of [grad((all) => loss(all, 5)), compile(grad(loss))]) {
    const gradients = seeded(() => differentiate(inputs));
    for (const [i, gradient] of gradients.entries()) await expectClose(gradient, await expected[i]);
  }
});

test('forward and backward take memory linear in the sequence', () => {
  const peaks = [256, 512].map((length) =>
    scope(() => {
      const x = randn([length, 4]);
      grad((q) => flashAttention(q, q, q, { causal: true, blockSize: 32 }).sum())(x);
      return device.stats().peakBytes;
    }),
  );
  expect(peaks[1]).toBeLessThan(512 * 512 * 4);
  expect(peaks[1] / peaks[0]).toBeLessThan(2.1);
});
