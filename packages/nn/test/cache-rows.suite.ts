import { check, compile, concat, full, randn, scope, tensor, where } from '@tensorloom/core';
import { KVCache, ModelCache, scaledDotProductAttention } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { expectClose } from './close.js';

const [WINDOW, REWIND, MAX_LENGTH] = [4, 2, 24];
const OVERWRITTEN = /window of 4 has overwritten keys .* larger maxRewind/;

/** What caches with windows, and with rows of different lengths, must do on every device. */
export function describeCacheRows(device, steps) {
  const ints = (numbers) => tensor(numbers, { dtype: 'int32', device });
  const newCache = (windows, options = {}) => {
    const layout = { numKvHeads: 1, headDim: 4, maxLength: MAX_LENGTH, maxRewind: REWIND, device, ...options };
    return new ModelCache(windows.map((window) => new KVCache({ ...layout, window })));
  };
  /** Two heads of queries, then one of keys and one of values. */
  const draw = (batch, count, seed) => randn([batch, 4, count, 4], { seed, device });
  const split = (x) => [x.slice(null, [0, 2]), x.slice(null, [2, 3]), x.slice(null, [3, 4])];
  const alone = (x, window) => scaledDotProductAttention(...split(x), { causal: true, window });
  const pass = (cache, x, counts) =>
    scope(() => KVCache.inLockstep(cache, () => cache.map((layer) => layer.attend(...split(x), { counts }))));

  const text = draw(1, MAX_LENGTH, 1);
  const part = (...range) => text.slice(null, null, range);
  async function verify(cache, ...range) {
    for (const [layer, output] of pass(cache, part(...range)).entries()) {
      await expectClose(output, await alone(text, cache[layer].window).slice(null, null, range).data());
    }
  }

  describe(`the rows and windows of a cache on ${device.name}`, () => {
    test.each([
      [1, 'eager'],
      [3, 'eager'],
      [3, 'compiled'],
    ])('%i rows, %s, each get what they would alone, through padded chunks and truncations', async (batch, mode) => {
      let state = batch + mode.length;
      const random = (below) => {
        state = (state * 48271) % 2147483647;
        return state % below;
      };
      const cache = newCache([undefined, WINDOW, WINDOW], { batch });
      const run = mode === 'compiled' ? compile(pass) : pass;
      let rows = Array.from({ length: batch }, () => draw(1, 0, 0));
      let reach = rows.map(() => 0);
      for (let step = 0; step < steps; step++) {
        // The longest chunk that a ring takes in place, and longer ones than its window and than itself.
        const count = [1, REWIND + 1, 9][step % 3];
        const lengths = rows.map((row) => row.shape[2]);
        const isPadded = lengths.some((length) => length + count > MAX_LENGTH) || random(2) === 0;
        const counts = lengths.map((length) => (isPadded ? Math.min(random(count + 1), MAX_LENGTH - length) : count));
        const isReal = ints([...Array(count).keys()])
          .reshape([count, 1])
          .less(ints(counts).reshape([batch, 1, 1, 1]));
        const x = where(isReal, draw(batch, count, step), NaN);
        const outputs = run(cache, x, isPadded ? ints(counts) : undefined);

        rows = rows.map((row, i) => concat([row, x.slice([i, i + 1], null, [0, counts[i]])], 2));
        for (const [layer, output] of outputs.entries()) {
          const actual = rows.map((_, i) => output.slice([i, i + 1], null, [0, counts[i]]));
          const expected = rows.map((row, i) => alone(row, cache[layer].window).slice(null, null, [lengths[i], null]));
          await expectClose(concat(actual, 2), await concat(expected, 2).data());
        }

        reach = rows.map((row, i) => Math.max(reach[i], row.shape[2]));
        const kept = rows.map((row, i) =>
          row.shape[2] === MAX_LENGTH && random(3) === 0 ? 0 : Math.max(0, reach[i] - random(REWIND + 2)),
        );
        if (random(2) === 0) {
          cache.truncate(ints(kept));
          rows = rows.map((row, i) => row.slice(null, null, [0, Math.min(kept[i], row.shape[2])]));
          reach = reach.map((most, i) => (rows[i].shape[2] === 0 ? 0 : most));
        }
        const now = rows.map((row) => row.shape[2]);
        expect([await cache.lengths().array(), await cache[2].length.item()]).toEqual([now, Math.max(...now)]);
      }
    });

    test('going back past what a ring keeps fails, at once or by steps, and forgets nothing', async () => {
      const cache = newCache([undefined, WINDOW]);
      await verify(cache, 0, 12);
      cache.truncate(8);
      for (const spoiled of [cache.lengths(), ...pass(cache, part(8, 9))]) {
        await expect(spoiled.data()).rejects.toThrow(OVERWRITTEN);
      }
      cache.truncate(10);
      await verify(cache, 10, 11);
      cache.truncate(8);
      await expect(cache.lengths().data()).rejects.toThrow(OVERWRITTEN);
      cache.reset();
      await verify(cache, 0, 6);
      cache.truncate(1);
      await verify(cache, 1, 3);
    });

    test("so does a ring that follows the first layer's length there", async () => {
      const cache = newCache([undefined, WINDOW]);
      await verify(cache, 0, 12);
      cache[0].truncate(5);
      await expect(pass(cache, part(5, 6))[1].data()).rejects.toThrow(OVERWRITTEN);
      cache.reset();
      await verify(cache, 0, 1);
    });

    test.each([3, 9])('an overflow by a chunk of %i leaves a ring as it was', async (count) => {
      const cache = newCache([WINDOW]);
      await verify(cache, 0, 22);
      await expect(pass(cache, draw(1, count, 2))[0].data()).rejects.toThrow(/do not fit in a maxLength of 24/);
      cache.truncate(19);
      await verify(cache, 19, 20);
    });

    test('after failed work, each row goes on from what it had before', async () => {
      const cache = newCache([undefined, WINDOW], { batch: 2 });
      const both = (...range) => part(...range).broadcastTo([2, 4, range[1] - range[0], 4]);
      pass(cache, both(0, 9), ints([9, 3]));
      const failed = scope(() => {
        check(full([], false, { device }), 'a bad id');
        return both(0, 1).add(0);
      });
      pass(cache, failed);
      cache.truncate(9);
      await expect(cache.lengths().data()).rejects.toThrow(/come from work that failed/);
      cache.truncate(ints([9, 3]));
      const [, output] = pass(cache, concat([part(9, 10), part(3, 4)]));
      await expectClose(
        output,
        await alone(text, WINDOW)
          .take(ints([9, 3]), 2)
          .transpose(0, 2)
          .data(),
      );
    });

    test('a pass that throws, a refused call and a mark all take back more than a ring could', async () => {
      const cache = newCache([WINDOW, undefined]);
      await verify(cache, 0, 8);
      const other = draw(1, 12, 2);
      const throwing = () => {
        cache[0].attend(...split(other));
        throw new RangeError();
      };
      expect(() => scope(() => KVCache.inLockstep(cache, throwing))).toThrow(RangeError);
      expect(() => cache[0].attend(...split(other), { softcap: -1 })).toThrow(/softcap/);
      await verify(cache, 8, 9);
      const mark = cache.mark();
      for (let i = 0; i < 8; i++) pass(cache, other.slice(null, null, [i, i + 1]));
      mark.restore();
      mark.dispose();
      await verify(cache, 9, 10);
    });

    test("a ring's memory does not follow maxLength, it is written in place, and dispose frees all", () => {
      const [chunk, position] = [part(0, 9), part(9, 10)];
      const bytes = [100, 100_000].map((maxLength) => {
        const { liveTensors, liveBytes, copiesOnWrite } = device.stats();
        const cache = newCache([WINDOW], { maxLength });
        for (const x of [chunk, position, position]) scope(() => void pass(cache, x));
        const taken = device.stats().liveBytes - liveBytes;
        cache.dispose();
        expect(device.stats()).toMatchObject({ liveTensors, liveBytes, copiesOnWrite });
        return taken;
      });
      expect(bytes[1]).toBe(bytes[0]);
    });

    test('a compiled function is given the cache with its methods', async () => {
      const cache = newCache([WINDOW]);
      await verify(cache, 0, 5);
      compile((given) => given.truncate(4))(cache);
      expect(await cache.lengths().array()).toEqual([4]);
    });

    test('bad arguments are named', () => {
      const [ring] = newCache([WINDOW]);
      const [q, k, v] = split(part(0, 2));
      expect(() => ring.append(k, v)).toThrow(/call attend/);
      expect(() => ring.attend(q, k, v, { window: 5 })).toThrow(/has a window of 4, not 5/);
      expect(() => ring.attend(q, k, v, { counts: ints([1, 1]) })).toThrow(/counts must be int32 \[1\]/);
      expect(() => ring.attend(text, k, v)).toThrow(/q must be \[1, heads, 2, headDim\]/);
      expect(() => ring.truncate(ints([1, 1]))).toThrow(/int32 \[1\], or an int32 scalar, but is int32 \[2\]/);
      expect(() => newCache([0])).toThrow(/window must be a whole number above 0/);
      expect(() => newCache([1], { maxRewind: -1 })).toThrow(/maxRewind must be a whole number, 0 or more/);
      expect(() => newCache([])).toThrow(/expected a list of KVCaches/);
    });
  });
}
