import { cpu } from '@tensorloom/backend-cpu';
import { arange, compile, grad, init, ones, randn, registerBackend, tensor, where, zeros } from '@tensorloom/core';
import { attentionWithWeights } from '@tensorloom/core/fused';
import {
  flashAttention,
  KVCache,
  MultiHeadAttention,
  multiHeadAttention,
  rope,
  TransformerDecoderLayer,
  TransformerEncoderLayer,
} from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { expectClose } from './close.js';

registerBackend(cpu());
await init();

const ids = (values) => tensor(values, { dtype: 'int32' });
const column = (...values) => tensor(values, { shape: [1, 1, values.length, 1] });
const valuesOf = async (x) => [...(await x.data())];

describe('a key that is hidden from all queries', () => {
  const [q, k, v] = [3, 6, 6].map((rows, seed) => randn([1, 2, rows, 4], { seed }));
  const isKept = (hidden) => arange(6).notEqual(hidden);
  const perQuery = isKept(2).logicalAnd(arange(6).notEqual(arange(3).unsqueeze(-1)));
  const ways = [
    ['a bool mask', 2, { mask: isKept(2) }],
    ['a mask for each query', 2, { mask: perQuery, softcap: 2 }],
    ['a float mask', 2, { mask: where(perQuery, randn([3, 6], { seed: 3 }), -Infinity) }],
    ['causality', 4, { causal: 'topLeft' }],
    ['the window', 1, { causal: true, window: 2, blockSize: 4 }],
    ['a length', 5, { keyLengths: ids([5]) }],
  ];

  test.for(ways)('by %s has no influence on the result or on any derivative', async ([, hidden, options]) => {
    const hasBias = options.mask?.dtype === 'float32';
    const attend = ([q, k, v, mask = options.mask]) => attentionWithWeights(q, k, v, { ...options, mask });
    const squares = (tensors) => tensors.map((x) => x.square().sum()).reduce((a, b) => a.add(b));
    const slopes = grad((inputs) => squares(Object.values(attend(inputs))));
    const resultsWith = (junk) => {
      const inputs = [q, ...[k, v].map((x) => where(isKept(hidden).unsqueeze(-1), x, junk))];
      if (hasBias) inputs.push(options.mask);
      return [...Object.values(attend(inputs)), ...slopes(inputs), ...grad((all) => squares(slopes(all)))(inputs)];
    };

    const expected = resultsWith(7);
    for (const ofRows of expected.slice(3, 5)) expect(await ofRows.slice(0, null, hidden).any().item()).toBe(0);
    for (const result of expected) expect(await result.hasNonFinite().item()).toBe(0);
    for (const junk of [NaN, Infinity, -Infinity, 3e38]) {
      for (const [i, result] of resultsWith(junk).entries()) await expectClose(result, await expected[i].data());
    }
  });
});

test('what is not finite reaches the queries that see it, in its own column', async () => {
  const v = tensor([1, 2, 3, Infinity, -Infinity, 4, 5, -Infinity, NaN, 6], { shape: [5, 2] });
  const y = flashAttention(zeros([5, 1]), zeros([5, 1]), v, { causal: true, window: 3 });
  expect(await valuesOf(y)).toEqual([1, 2, 2, Infinity, -Infinity, Infinity, -Infinity, NaN, NaN, -Infinity]);
});

test('thousands of infinities in one block keep their sign', async () => {
  const v = ones([4100, 1]).mul(Infinity);
  const y = flashAttention(zeros([2, 1]), zeros([4100, 1]), v, { causal: true, blockSize: 4100 });
  expect(await valuesOf(y)).toEqual([Infinity, Infinity]);
});

test('a weight of zero does not hide a NaN', async () => {
  const y = flashAttention(column(1), column(1, 1), column(5, NaN), { mask: tensor([0, -1e9]) });
  expect(await valuesOf(y)).toEqual([NaN]);
});

test('a query that is NaN gives no gradient to the keys that it cannot see', async () => {
  const loss = ([k, v]) => flashAttention(column(NaN, 0), k, v, { causal: true }).square().sum();
  const [ofKeys, ofValues] = grad(loss)([column(1, 2), column(2, 4)]);
  expect([await valuesOf(ofKeys), await valuesOf(ofValues)]).toEqual([
    [NaN, 0],
    [NaN, 3],
  ]);
});

describe('with causal: true', () => {
  test('a row with fewer keys than queries starts at its first key, and a longer one ends at its last', async () => {
    const v = column(1, 2, 3, 4, 5).broadcastTo([3, 1, 5, 1]);
    const options = { causal: true, keyLengths: ids([2, 3, 4]) };
    const y = flashAttention(zeros([3, 1, 3, 1]), v, v, options);
    await expectClose(y, [1, 1.5, 1.5, 1, 1.5, 2, 1.5, 2, 2.5]);
  });

  test('fewer keys than queries still end together if there are no lengths', async () => {
    await expectClose(flashAttention(column(0, 0, 0), column(1, 2), column(1, 2), { causal: true }), [0, 1, 1.5]);
  });

  const module = new MultiHeadAttention(8, 2, { rope: true });
  const x = randn([3, 6, 8], { seed: 4 });

  test.for([false, true])(
    'each row of a padded batch gets what it would alone, with needWeights %s',
    async (needWeights) => {
      const lengths = [6, 5, 2];
      const queries = randn([3, 4, 8], { seed: 5 });
      const attend = compile((keyLengths) =>
        module.forward(queries, { key: x, causal: true, keyLengths, needWeights }),
      );
      const together = attend(ids(lengths));
      for (const [row, length] of lengths.entries()) {
        const [own, keys] = [
          [0, Math.min(4, length)],
          [0, length],
        ];
        const alone = module.forward(queries.slice(row, own), {
          key: x.slice(row, keys),
          causal: true,
          needWeights: true,
        });
        await expectClose((needWeights ? together.output : together).slice(row, own), await alone.output.data());
        if (needWeights) await expectClose(together.weights.slice(row, own, keys), await alone.weights.data());
      }
    },
  );

  test('queries that a batch shares are turned for each row, whose lengths must fit it', async () => {
    const [queries, options] = [x.slice([0, 1], [0, 2]), { key: x, causal: true, keyLengths: ids([6, 4, 1]) }];
    const repeated = queries.broadcastTo([3, 2, 8]);
    await expectClose(module.forward(queries, options), await module.forward(repeated, options).data());
    expect(() => module.forward(repeated, { ...options, keyLengths: ids([6, 4]) })).toThrow(
      /keyLengths \[2\] does not/,
    );
    expect(() => module.forward(repeated, { ...options, keyLengths: [6, 4, 1] })).toThrow(
      /keyLengths must be a tensor/,
    );
  });

  test('a padded batch may fill a cache', async () => {
    const cache = new KVCache({ batch: 3, numKvHeads: 2, headDim: 4, maxLength: 8 });
    const y = module.forward(x, { causal: true, cache, keyLengths: ids([6, 3, 1]) });
    await expectClose(y.slice(1, [0, 3]), await module.forward(x.slice(1, [0, 3]), { causal: true }).data());
  });
});

test.for([false, true])('rope takes an offset for each sequence, with interleaved %s', async (interleaved) => {
  const x = randn([2, 2, 3, 4], { seed: 6 });
  const y = rope(x, { offset: ids([5, 0]), interleaved });
  for (const [row, offset] of [5, 0].entries()) {
    await expectClose(y.slice(row), await rope(x.slice(row), { offset, interleaved }).data());
  }
});

test.for(['uint8', 'int32', 'uint32'])('a mask of %s attends where it is not zero', async (dtype) => {
  const mask = tensor([1, 200, 0], { dtype });
  const { output, weights } = attentionWithWeights(column(1), column(1, 1, 1), column(1, 2, 100), { mask });
  await expectClose(output, [1.5]);
  await expectClose(weights, [0.5, 0.5, 0]);
});

describe('a mask of three axes', () => {
  const x = randn([2, 3, 8], { seed: 7 });
  const mask = randn([2, 3, 3], { seed: 8 });
  const [attention, encoder, decoder] = [MultiHeadAttention, TransformerEncoderLayer, TransformerDecoderLayer].map(
    (Layer) => new Layer(8, 2).eval(),
  );

  test.for([
    ['multiHeadAttention', 'mask', (y, mask) => multiHeadAttention(y, y, y, 2, { mask })],
    ['MultiHeadAttention', 'mask', (y, mask) => attention.forward(y, { mask })],
    ['TransformerEncoderLayer', 'mask', (y, mask) => encoder.forward(y, { mask })],
    ['TransformerDecoderLayer', 'mask', (y, mask) => decoder.forward(y, y, { mask })],
    ['TransformerDecoderLayer', 'memoryMask', (y, memoryMask) => decoder.forward(y, y, { memoryMask })],
  ])('is refused by %s as a %s, unless it can mean only one thing', async ([caller, name, run]) => {
    const message =
      `${caller}: the first axis of ${name} [2, 3, 3] could mean the batch or the heads. ` +
      `For the batch, pass ${name}.unsqueeze(1), which is [2, 1, 3, 3]. ` +
      `For the heads, pass ${name}.unsqueeze(0), which is [1, 2, 3, 3].`;
    expect(() => run(x, mask)).toThrow(expect.objectContaining({ name: 'ShapeError', message }));

    await expectClose(run(x, mask.unsqueeze(1)).slice(1), await run(x.slice(1), mask.slice(1)).data());
    await expectClose(run(x, mask.unsqueeze(0)).slice(1), await run(x.slice(1), mask).data());
    await expectClose(run(x, mask.slice([0, 1])), await run(x, mask.slice(0)).data());
  });
});
