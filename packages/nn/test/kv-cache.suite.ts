import { check, compile, full, randn, scope, zeros } from '@tensorloom/core';
import { KVCache, scaledDotProductAttention } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { expectClose } from './close.js';

/** What a KVCache must do on every device. */
export function describeKVCache(device) {
  const newCache = (maxLength) => new KVCache({ batch: 2, numKvHeads: 2, headDim: 3, maxLength, device });
  const q = randn([2, 4, 6, 3], { seed: 1, device });
  const [k, v] = [2, 3].map((seed) => randn([2, 2, 6, 3], { seed, device }));
  const whole = scaledDotProductAttention(q, k, v, { causal: true });

  describe.each([
    ['eager', (fn) => fn],
    ['compiled', compile],
  ])(`KVCache on ${device.name}, %s`, (mode, prepare) => {
    function attendWith(cache) {
      const calls = { count: 0 };
      const attend = prepare((query, key, value) => {
        calls.count++;
        const { keys, values, keyLengths } = cache.append(key, value);
        return scaledDotProductAttention(query, keys, values, { causal: true, keyLengths });
      });
      const run = (...range) => scope(() => attend(...[q, k, v].map((x) => x.slice(null, null, range).add(0))));
      const verify = async (...range) => expectClose(run(...range), await whole.slice(null, null, range).data());
      return { run, verify, calls };
    }

    test('decoding equals one pass over the whole sequence, and writes in place', async () => {
      const cache = newCache(6);
      const { verify, calls } = attendWith(cache);
      const { copiesOnWrite } = device.stats();
      await verify(0, 3);
      for (const position of [3, 4, 5]) await verify(position, position + 1);
      expect(await cache.length.item()).toBe(6);
      expect(device.stats().copiesOnWrite).toBe(copiesOnWrite);
      expect(calls.count).toBe(mode === 'compiled' ? 2 : 4);
    });

    test('overflow is an error that loses nothing', async () => {
      const cache = newCache(5);
      const { run, verify } = attendWith(cache);
      await verify(0, 3);
      await expect(run(3, 6).data()).rejects.toMatchObject({
        name: 'CheckError',
        message: expect.stringMatching(/overflow: 3 more positions do not fit in a maxLength of 5/),
      });
      expect(() => run(0, 6)).toThrow(/overflow/);
      cache.truncate(3);
      expect(await cache.length.item()).toBe(3);
      await verify(3, 5);
    });

    test('overflow fails its own cache until that is reset, and no other', async () => {
      const [small, roomy] = [3, 6].map(newCache);
      const [mine, theirs] = [small, roomy].map(attendWith);
      await mine.verify(0, 2);
      const overflowed = mine.run(2, 4);
      await theirs.verify(0, 2);
      for (const spoiled of [overflowed, small.length, mine.run(2, 3)]) {
        await expect(spoiled.data()).rejects.toThrow(/overflow/);
      }
      await theirs.verify(2, 4);
      small.reset();
      await mine.verify(0, 2);
      await expect(overflowed.data()).rejects.toThrow(/overflow/);
    });

    test('truncate keeps no position that came from failed work', async () => {
      const cache = newCache(6);
      const { run, verify } = attendWith(cache);
      await verify(0, 2);
      const failed = scope(() => {
        check(full([], false, { device }), 'a bad id');
        return k.slice(null, null, [2, 4]).add(0);
      });
      scope(() => void prepare((x) => cache.append(x, x))(failed));
      await expect(run(4, 6).data()).rejects.toThrow('a bad id');
      cache.truncate(3);
      await expect(cache.length.item()).rejects.toThrow(/come from work that failed/);
      prepare(() => cache.truncate(2))();
      await verify(2, 4);
    });

    test('truncate and reset forget positions, NaNs too', async () => {
      const cache = newCache(6);
      const { verify } = attendWith(cache);
      await verify(0, 2);
      const spoilt = full([2, 2, 4, 3], NaN, { device });
      scope(() => void cache.append(spoilt, spoilt));
      cache.truncate(3);
      cache.truncate(full([], 2, { dtype: 'int32', device }));
      cache.truncate(5);
      await verify(2, 3);
      cache.reset();
      await verify(0, 1);
    });
  });

  // A batch has a length for each row, and beside them that of the longest.
  test.each([
    [1, 1],
    [2, 2],
  ])(
    `KVCache on ${device.name}: a compiled step of %i rows takes at most three kernels for each cache, and %i for all their checks`,
    async (batch, shared) => {
      const caches = [1, 2, 1].map((maxLength) => new KVCache({ batch, numKvHeads: 2, headDim: 3, maxLength, device }));
      const position = k.slice([0, batch], null, [0, 1]);
      const step = compile(() => {
        for (const cache of caches) cache.append(position, position);
      });
      step();
      const { dispatches } = device.stats();
      step();
      expect(device.stats().dispatches - dispatches).toBeLessThanOrEqual(3 * caches.length + shared);
      for (const { length } of caches) await expect(length.item()).rejects.toThrow(/maxLength of 1/);
      for (const cache of caches) cache.truncate(1);
      expect(await Promise.all(caches.map(({ length }) => length.item()))).toEqual([1, 1, 1]);
    },
  );

  test(`KVCache on ${device.name}: caches in lockstep share the kernels for their length`, async () => {
    const caches = [2, 2, 2].map(newCache);
    const position = k.slice(null, null, [0, 1]);
    const step = compile(() => {
      KVCache.inLockstep(caches, () => caches.map((cache) => cache.append(position, position)));
    });
    step();
    const { dispatches } = device.stats();
    step();
    expect(device.stats().dispatches - dispatches).toBeLessThanOrEqual(2 * caches.length + 2);
    step();
    await expect(caches[2].length.item()).rejects.toThrow(/maxLength of 2/);
    for (const cache of caches) cache.truncate(2);
    expect(await Promise.all(caches.map(({ length }) => length.item()))).toEqual([2, 2, 2]);
  });

  test(`KVCache on ${device.name}: in lockstep, uneven appends count, and a failed pass is taken back`, async () => {
    const caches = [6, 6, 2].map(newCache);
    const lengths = () => Promise.all(caches.map(({ length }) => length.item()));
    const append = (layer, count) => caches[layer].append(...[k, v].map((x) => x.slice(null, null, [0, count])));
    const pass = (fn) => scope(() => void KVCache.inLockstep(caches, fn));
    pass(() => [append(2, 1), append(0, 1), append(1, 1)]);
    expect(() => pass(() => [append(0, 3), append(1, 3), append(2, 3)])).toThrow(/overflow/);
    expect(await lengths()).toEqual([1, 1, 1]);
    pass(() => [append(0, 2), append(1, 1), append(2, 2)]);
    await expect(caches[2].length.item()).rejects.toThrow(/maxLength of 2/);
    caches[2].truncate(1);
    expect(await lengths()).toEqual([3, 2, 1]);
    expect(() => KVCache.inLockstep(caches[0], () => {})).toThrow(/expected a list of KVCaches/);
  });

  test(`KVCache on ${device.name}: handles keep their values`, async () => {
    const cache = newCache(6);
    const first = cache.append(k, v);
    cache.reset();
    scope(() => void cache.append(v, k));
    cache.dispose();
    expect(await first.keys.data()).toEqual(await k.data());
    expect(await first.keyLengths.array()).toEqual([6, 6]);
  });

  test(`KVCache on ${device.name}: dispose frees all`, () => {
    const { liveTensors, liveBytes } = device.stats();
    const cache = newCache(6);
    scope(() => void cache.append(k, v));
    cache.truncate(1);
    cache.dispose();
    expect(device.stats()).toMatchObject({ liveTensors, liveBytes });
  });

  test(`KVCache on ${device.name}: bad arguments are named, and change nothing`, async () => {
    const cache = newCache(6);
    expect(() => cache.append(k, q)).toThrow(
      /both be \[2, 2, positions, 3\], but are \[2, 2, 6, 3\] and \[2, 4, 6, 3\]/,
    );
    expect(() => cache.append(k, zeros(v.shape, { dtype: 'float16', device }))).toThrow(/must be float32/);
    expect(() => cache.truncate(-1)).toThrow(/0 or more/);
    expect(() => cache.truncate(k)).toThrow(/or an int32 scalar, but is float32 \[2, 2, 6, 3\]/);
    expect(() => new KVCache({ numKvHeads: 1, headDim: 1, maxLength: 1, dtype: 'int32' })).toThrow(/must be a float/);
    expect(() => newCache(0)).toThrow(/maxLength must be a whole number above 0/);
    expect(await cache.length.item()).toBe(0);
  });
}
