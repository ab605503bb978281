import { cpu } from '@tensorloom/backend-cpu';
import { compile, concat, init, randn, registerBackend, zeros } from '@tensorloom/core';
import { PagedKVCache, scaledDotProductAttention } from '@tensorloom/nn';
import { expect, test } from 'vitest';

registerBackend(cpu());
await init();

const cacheOf = (capacity) => new PagedKVCache({ layers: 2, numKvHeads: 2, headDim: 4, capacity, pageSize: 4 });
const idsOf = (length, first = 0) => Array.from({ length }, (_, i) => first + i);

/** A sequence that holds these ids, and has offered its pages. */
function written(cache, ids, options = {}) {
  const sequence = cache.open(ids, options);
  cache.advance([{ sequence, count: ids.length - sequence.length }]);
  sequence.share(ids);
  return sequence;
}

function lengthFound(cache, ids, options = {}) {
  using sequence = cache.open(ids, options);
  return sequence.length;
}

test.each([{}, { window: 3, softcap: 2 }])(
  'padded steps of two texts give what each gets alone, with %j',
  async (options) => {
    const cache = cacheOf(32);
    const texts = [11, 7].map((length) => [4, 2, 2].map((heads, i) => randn([length, heads, 4], { seed: length + i })));
    const sequences = texts.map(() => cache.open());
    const step = compile(([q, k, v], batch) => cache.attend(1, q, k, v, batch, options));
    const results = [[], []];
    for (const counts of [
      [5, 1],
      [1, 1],
      [5, 5],
    ]) {
      const ranges = counts.map((count, i) => [sequences[i].length, sequences[i].length + count]);
      const padding = (heads) => zeros([12 - counts[0] - counts[1], heads, 4]).div(0);
      const operands = [4, 2, 2].map((heads, n) =>
        concat([...texts.map((text, i) => text[n].slice(ranges[i])), padding(heads)]),
      );
      const batch = cache.advance(
        counts.map((count, i) => ({ sequence: sequences[i], count })),
        { tokens: 12, sequences: 3, width: 4 },
      );
      expect((await cache.positions(batch).array()).slice(0, counts[0])).toEqual(idsOf(counts[0], ranges[0][0]));
      const y = step(operands, batch);
      results[0].push(y.slice([0, counts[0]]));
      results[1].push(y.slice([counts[0], counts[0] + counts[1]]));
    }
    for (const [i, text] of texts.entries()) {
      const [q, k, v] = text.map((x) => x.transpose(0, 1));
      const alone = scaledDotProductAttention(q, k, v, { causal: true, ...options }).transpose(0, 1);
      expect(await concat(results[i]).sub(alone).abs().max().item()).toBeLessThan(1e-5);
    }
  },
);

test('a page is found only after the same tokens, in the same group, and never for the last token', () => {
  const cache = cacheOf(64);
  written(cache, idsOf(13)).dispose();
  expect(lengthFound(cache, idsOf(13))).toBe(12);
  expect(lengthFound(cache, idsOf(12))).toBe(8);
  expect(lengthFound(cache, idsOf(13).with(5, 99))).toBe(4);
  expect(lengthFound(cache, idsOf(9, 4))).toBe(0);
  expect(lengthFound(cache, idsOf(13), { group: 'other' })).toBe(0);
  expect(cache.stats()).toEqual({ pages: 16, takenPages: 0, cachedPages: 3 });
});

test('the ends of the texts that were used longest ago give way first, and a page in use never does', () => {
  const cache = cacheOf(28);
  const [old, recent, held] = [100, 200, 300].map((first) => idsOf(9, first));
  for (const ids of [old, recent]) written(cache, ids).dispose();
  written(cache, held);
  const other = cache.open();
  expect([other.reserve(17), other.reserve(4)]).toEqual([false, true]);
  expect([old, recent, held].map((ids) => lengthFound(cache, ids))).toEqual([4, 8, 8]);
});

test('a batch that does not fit, or is malformed, changes nothing', () => {
  const cache = cacheOf(16);
  const [a, b, ended] = [cache.open(), cache.open(), cache.open()];
  ended.dispose();
  const parts = (...sequences) => sequences.map((sequence) => ({ sequence, count: 9 }));
  expect(() => cache.advance(parts(a, b))).toThrow(/needs 6 more pages, but 4 are free/);
  expect(() => cache.advance(parts(a, a))).toThrow(/only once/);
  expect(() => cache.advance(parts(a, ended))).toThrow(/was disposed/);
  expect(() => cache.advance(parts(cacheOf(16).open()))).toThrow(/that this cache opened/);
  expect(() => cache.advance(parts(a), { tokens: 8 })).toThrow(/tokens must be a whole number, 9 or more/);
  expect([a.length, cache.stats().takenPages]).toEqual([0, 0]);

  const batch = cache.advance(parts(a));
  const x = zeros([9, 2, 4]);
  expect(() => cache.attend(2, x, x, x, batch)).toThrow(/layer must be from 0 to 1/);
  expect(() => cache.attend(0, x, x.slice([1, 9]), x, batch)).toThrow(/k and v must be \[9, 2, 4\]/);
});
