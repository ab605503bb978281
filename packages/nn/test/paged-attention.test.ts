import { cpu } from '@tensorloom/backend-cpu';
import { grad, init, ones, randn, registerBackend, tensor, zeros } from '@tensorloom/core';
import { pagedAttention } from '@tensorloom/nn';
import { expect, test } from 'vitest';
import { expectClose } from './close.js';

registerBackend(cpu());
const device = await init();

const ints = (values) => tensor(values, { dtype: 'int32' });
const noInts = (...shape) => zeros(shape, { dtype: 'int32' });
const [q, pool] = [randn([2, 4, 8]), randn([2, 3, 4, 8])];
const batch = { pageTable: ints([[2], [0]]), keyLengths: ints([3, 4]) };

test('each token averages the values of its own pages, up to its position', async () => {
  const values = tensor([10, 20, 1, 3, 5, Number.NaN], { shape: [1, 3, 2, 1] });
  const y = pagedAttention(zeros([4, 1, 1]), ones([1, 3, 2, 1]), values, {
    pageTable: ints([1, 2, 0, -7]).reshape([2, 2]),
    keyLengths: ints([3, 2]),
    queryStarts: ints([0, 2, 3]),
  });
  await expectClose(y, [2, 3, 15, 0]);
});

test.each([
  ['tokens', zeros([0, 4, 8]), pool, { ...batch, queryStarts: ints([0, 0, 0]) }],
  ['sequences', q, pool, { pageTable: noInts(0, 1), keyLengths: noInts(0), queryStarts: ints([0]) }],
  ['entries', q, pool, { ...batch, pageTable: noInts(2, 0) }],
  ['pages', q, zeros([2, 0, 4, 8]), batch],
])('a batch without %s gives zeros', async (_, q, pool, options) => {
  const y = pagedAttention(q, pool, pool, options);
  expect([y.shape, await y.abs().sum().item()]).toEqual([q.shape, 0]);
});

test.each([
  ['ShapeError', 'q must be [tokens, heads, dim]', [q.unsqueeze(0), pool, pool, batch]],
  ['ShapeError', 'must be [kvHeads, pages, pageSize, dim]', [q, pool.reshape([2, 12, 8]), pool, batch]],
  ['ShapeError', 'keys and values differ', [q, pool, randn([2, 4, 4, 8]), batch]],
  ['ShapeError', 'a power of two, not 3', [q, pool.transpose(1, 2), pool.transpose(1, 2), batch]],
  ['ShapeError', '3 query heads cannot share 2', [randn([2, 3, 8]), pool, pool, batch]],
  ['ShapeError', '5 tokens of 2 sequences need queryStarts', [randn([5, 4, 8]), pool, pool, batch]],
  ['ShapeError', 'queryStarts must be [3]', [q, pool, pool, { ...batch, queryStarts: ints([0, 1]) }]],
  ['ShapeError', 'pageTable must be [sequences, width]', [q, pool, pool, { ...batch, pageTable: ints([2, 0]) }]],
  ['DTypeError', '(keyLengths): indices must be integers', [q, pool, pool, { ...batch, keyLengths: ones([2]) }]],
  ['DTypeError', 'must be floats', [q.cast('int32'), pool, pool, batch]],
  ['ArgumentError', 'pageTable', [q, pool, pool, { keyLengths: batch.keyLengths }]],
  ['ArgumentError', 'window', [q, pool, pool, { ...batch, window: 0 }]],
  ['ArgumentError', 'causal', [q, pool, pool, { ...batch, causal: false }]],
  ['LimitError', 'positions', [q, pool, pool, { ...batch, pageTable: ints([[2], [0]]).broadcastTo([2, 2 ** 29]) }]],
])('%s: %s', (name, message, args) => {
  expect(() => pagedAttention(...args)).toThrow(
    expect.objectContaining({ name, message: expect.stringContaining(message) }),
  );
});

test('a gradient is refused', () => {
  const loss = (q) => pagedAttention(q, pool, pool, batch).sum();
  expect(() => grad(loss)(q)).toThrow(/pagedAttention has no gradient/);
});

test('only the result stays alive', () => {
  const options = { ...batch, queryStarts: ints([0, 0, 2]) };
  const before = device.stats().liveTensors;
  pagedAttention(q, pool, pool, options);
  expect(device.stats().liveTensors).toBe(before + 1);
});
