import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend, zeros } from '@tensorloom/core';
import { Embedding, KVCache, LayerNorm, Linear, linear, multiHeadAttention } from '@tensorloom/nn';
import { expect, test } from 'vitest';

registerBackend(cpu());
await init();
const x = zeros([2, 2]);

// Most of these are PyTorch's positional arguments, and to ignore one would compute something else.
test.each([
  ['Linear: options must be an object, not false', () => new Linear(2, 2, false)],
  ['LayerNorm: options must be an object, not 0.001', () => new LayerNorm(2, 1e-3)],
  ['Embedding: options must be an object, not 0', () => new Embedding(2, 2, 0)],
  ['KVCache: options must be an object, not undefined', () => new KVCache()],
  ['multiHeadAttention: options must be an object, but is true', () => multiHeadAttention(x, x, x, 1, true)],
  ['loadStateDict: options must be an object, not false', () => new Linear(2, 2).loadStateDict(new Map(), false)],
  ["numHeads must be a whole number above 0, but is '2'", () => multiHeadAttention(x, x, x, '2')],
  ['multiHeadAttention: k must be a tensor, but is 2', () => multiHeadAttention(x, 2)],
  ['linear: weight must be a tensor, but is undefined', () => linear(x)],
  ['linear: bias must be a tensor, but is [1, 2]', () => linear(x, x, [1, 2])],
  ['Embedding: ids must be a tensor, but is [0, 1]', () => new Embedding(2, 2).forward([0, 1])],
  ['LayerNorm: x must be a tensor', () => new LayerNorm(2).forward([0, 1])],
  ['append: v must be a tensor', () => new KVCache({ numKvHeads: 1, headDim: 1, maxLength: 1 }).append(x)],
])('%s', (message, call) => {
  expect(call).toThrow(expect.objectContaining({ name: 'ArgumentError', message: expect.stringContaining(message) }));
});
