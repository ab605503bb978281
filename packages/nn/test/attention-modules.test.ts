import { cpu } from '@tensorloom/backend-cpu';
import {
  compile,
  eye,
  getDevice,
  grad,
  init,
  manualSeed,
  randn,
  registerBackend,
  scope,
  tensor,
  zeros,
} from '@tensorloom/core';
import { KVCache, MultiHeadAttention, TransformerDecoderLayer, TransformerEncoderLayer } from '@tensorloom/nn';
import { expect, test } from 'vitest';
import { expectClose } from './close.js';

registerBackend(cpu());
const device = await init();
manualSeed(0);
const ids = (values) => tensor(values, { dtype: 'int32' });
const [x, memory] = [randn([2, 4, 8]), randn([2, 5, 8])];
const newCache = (batch = 2) => new KVCache({ batch, numKvHeads: 2, headDim: 4, maxLength: 6 });

/** One head whose values are its inputs, so that over the rows of an identity matrix its output is its weights. */
function transparent(width, options) {
  const module = new MultiHeadAttention(width, 1, { bias: false, ...options });
  const identity = eye(width);
  module.in_proj_weight.write(identity, { start: 2 * width });
  module.out_proj.weight.assign(identity);
  return { module, value: identity.broadcastTo([2, width, width]) };
}

test.each([
  {},
  { causal: true, keyLengths: ids([7, 2]) },
  { causal: 'topLeft', window: 2, keyLengths: ids([0, 99]) },
  { causal: true, window: 2 ** 40, softcap: 0.5, scale: 3 },
  { mask: tensor([[true], [false], [true], [true]]) },
  { mask: tensor([[0], [-Infinity], [1], [2]]).add(randn([8])) },
])('the weights are those that the output was made with, case %#', async (options) => {
  const { module, value } = transparent(8);
  for (const dropout of [0, 0.5]) {
    const { output, weights } = module.forward(x, {
      key: randn([2, 8, 8]),
      value,
      needWeights: true,
      dropout,
      ...options,
    });
    await expectClose(weights, await output.data());
    expect(await weights.hasNonFinite().item()).toBe(0);
  }
});

test('a row that sees nothing has weights of zero and a finite gradient, and hidden NaNs have no influence', async () => {
  const module = new MultiHeadAttention(8, 2, { dropout: 0.1 });
  const options = { keyLengths: ids([0, 3]), needWeights: true };
  const { output, weights } = module.forward(x, {
    key: memory.slice(null, [0, 3]).pad(
      [
        [0, 0],
        [0, 2],
      ],
      NaN,
    ),
    ...options,
  });
  expect([await weights.slice(0).any().item(), await output.hasNonFinite().item()]).toEqual([0, 0]);
  const slope = grad((y) => module.forward(y, options).weights.square().sum())(x);
  expect([await slope.hasNonFinite().item(), await slope.any().item()]).toEqual([0, 1]);
});

test('with rope, the last queries alone get what they do among all', async () => {
  const module = new MultiHeadAttention(8, 2, { rope: { interleaved: true, frequencies: tensor([1, 0.3]) } });
  const expected = await module.forward(x, { causal: true }).slice(0, [2]).data();
  await expectClose(module.forward(x.slice(0, [2]), { key: x.slice(0), causal: true }), expected);

  const cache = newCache(1);
  scope(() => void module.forward(x.slice(0, [0, 2]), { causal: true, cache }));
  const { output, weights } = module.forward(x.slice(0, [2]), { causal: true, cache, needWeights: true });
  await expectClose(output, expected);
  expect(weights.shape).toEqual([2, 6]);
  await expectClose(weights.slice(null, [0, 4]).sum(-1), [1, 1]);
});

test('keyLengths may hide more than the cache does, but never less', async () => {
  const module = new MultiHeadAttention(8, 2);
  const expected = await module.forward(x, { keyLengths: ids([4, 1]) }).data();
  await expectClose(module.forward(x, { keyLengths: ids([6, 1]), cache: newCache() }), expected);
});

test('a call that throws leaves the cache as it was', async () => {
  const [decoder, cache] = [new TransformerDecoderLayer(8, 2, { dimFeedforward: 4 }), newCache()];
  const [first, misfit] = [x.slice(null, [0, 1]), zeros([3, 3])];
  scope(() => void decoder.forward(first, memory, { cache }));
  const { liveTensors } = device.stats();
  expect(() => decoder.self_attn.forward(first, { cache, mask: misfit })).toThrow(/mask of shape \[3, 3\]/);
  expect(() => decoder.forward(first, memory, { cache, memoryMask: misfit })).toThrow(/mask of shape \[3, 3\]/);
  expect(device.stats().liveTensors).toBe(liveTensors);
  expect(await cache.length.item()).toBe(1);
});

test.each([
  ['MultiHeadAttention', new MultiHeadAttention(8, 2, { dropout: 0.1 }), [x]],
  ['TransformerEncoderLayer', new TransformerEncoderLayer(8, 2, { dimFeedforward: 4 }), [x]],
  ['TransformerDecoderLayer', new TransformerDecoderLayer(8, 2, { dimFeedforward: 4 }), [x, memory]],
])('%s drops in training mode only', async (_, module, inputs) => {
  const run = compile(() => module.forward(...inputs));
  expect(await run().data()).not.toEqual(await run().data());
  module.eval();
  expect(await run().data()).toEqual(await run().data());
});

test('a decoder layer is differentiable', async () => {
  const dtype = 'float64';
  const layer = new TransformerDecoderLayer(8, 2, { dimFeedforward: 4, numKvHeads: 1, rope: true, dtype }).eval();
  const [at, direction] = [x.cast(dtype), randn(x.shape, { dtype })];
  const loss = (y) => layer.forward(y, y.flip(1), { causal: true }).sin().sum();
  const estimate = loss(at.add(direction.mul(1e-6))).sub(loss(at.sub(direction.mul(1e-6))));
  expect(await grad(loss)(at).mul(direction).sum().item()).toBeCloseTo((await estimate.item()) / 2e-6, 5);
});

test("attention starts as PyTorch's does, and projects one input in one product", async () => {
  const module = new MultiHeadAttention(96, 4);
  expect(await module.in_proj_weight.max().item()).toBeCloseTo(Math.sqrt(6 / (4 * 96)), 3);
  expect([await module.in_proj_bias.any().item(), await module.out_proj.bias.any().item()]).toEqual([0, 0]);
  const plan = compile((y) => module.forward(y)).explain(zeros([3, 96]));
  expect(plan.match(/matmul.*\b288\b/g)).toHaveLength(1);
});

test('a layer that runs out of memory at any point frees what it had made', async () => {
  const outcomes = new Set();
  for (let memoryLimit = 1000; memoryLimit < 30_000; memoryLimit += 1000) {
    registerBackend(cpu({ name: `${memoryLimit}`, memoryLimit }));
    const small = await getDevice(`${memoryLimit}`);
    try {
      new TransformerDecoderLayer(16, 2, { dimFeedforward: 64, device: small }).dispose();
      outcomes.add('made');
    } catch (error) {
      outcomes.add(error.name);
    }
    expect(small.stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
  }
  expect([...outcomes]).toEqual(['OutOfMemoryError', 'made']);
});

const [attention, encoder, cache] = [new MultiHeadAttention(8, 2), new TransformerEncoderLayer(8, 2), newCache()];
const [narrow, row] = [zeros([2, 5, 3]), zeros([5, 8])];
test.each([
  ['ShapeError', 'embedDim of 10 does not divide into 4 heads', () => new MultiHeadAttention(10, 4)],
  ['ShapeError', '4 heads cannot share 3 KV heads', () => new MultiHeadAttention(8, 4, { numKvHeads: 3 })],
  ['ShapeError', 'rope needs heads of an even size', () => new MultiHeadAttention(6, 2, { rope: true })],
  ['ArgumentError', "unknown option 'theta'", () => new MultiHeadAttention(8, 2, { rope: { theta: 1 } })],
  ['ArgumentError', 'base must be a positive number', () => new MultiHeadAttention(8, 2, { rope: { base: -1 } })],
  ['ArgumentError', 'addBiasKv can only be false', () => new MultiHeadAttention(8, 2, { addBiasKv: true })],
  ['ArgumentError', 'addZeroAttn can only be false', () => new MultiHeadAttention(8, 2, { addZeroAttn: true })],
  ['ArgumentError', 'batchFirst can only be true', () => new TransformerEncoderLayer(8, 2, { batchFirst: false })],
  ['ArgumentError', "or a function, but is 'tanh'", () => new TransformerDecoderLayer(8, 2, { activation: 'tanh' })],
  ['ArgumentError', 'options must be an object, not 2048', () => new TransformerEncoderLayer(8, 2, 2048)],
  ['ArgumentError', 'options must be an object, but is an object (Tensor)', () => attention.forward(x, x, x)],
  ['ArgumentError', "unknown option 'attnMask'", () => attention.forward(x, { attnMask: row })],
  ['ArgumentError', 'cache must be a KVCache', () => attention.forward(x, { cache: [cache] })],
  ['ArgumentError', 'use causal: true', () => attention.forward(x, { cache, causal: 'topLeft' })],
  [
    'ArgumentError',
    "'needWeights' is an option of MultiHeadAttention",
    () => encoder.forward(x, { needWeights: true }),
  ],
  ['ShapeError', 'but are [2, 4, 8], [2, 5, 3], [2, 5, 3]', () => attention.forward(x, { key: narrow })],
  ['ShapeError', 'or all lack the batch', () => attention.forward(row, { key: memory })],
])('%s: %s', (name, message, call) => {
  const { liveTensors } = device.stats();
  expect(call).toThrow(expect.objectContaining({ name, message: expect.stringContaining(message) }));
  expect(device.stats().liveTensors).toBe(liveTensors);
});
