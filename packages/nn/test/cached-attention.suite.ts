import { compile, manualSeed, randn, scope } from '@tensorloom/core';
import { KVCache, MultiHeadAttention, TransformerDecoderLayer } from '@tensorloom/nn';
import { expect, test } from 'vitest';
import { expectClose } from './close.js';

/** Decoding with a cache must give what one pass over the whole sequence does. */
export function describeCachedAttention(device) {
  manualSeed(0);
  const options = { numKvHeads: 2, rope: { base: 100 }, device };
  const attention = new MultiHeadAttention(16, 4, options);
  const decoder = new TransformerDecoderLayer(16, 4, { dimFeedforward: 8, ...options }).eval();
  const [x, memory] = [randn([2, 7, 16], { device }), randn([2, 3, 16], { device })];
  const modules = {
    attention: (y, cache) => attention.forward(y, { causal: true, window: 4, cache }),
    decoder: (y, cache) => decoder.forward(y, memory, { causal: true, cache }),
  };
  const rows = Object.keys(modules).flatMap((name) => ['eager', 'compiled'].map((mode) => [name, mode]));

  test.each(rows)(`cached %s on ${device.name}, %s, equals the full pass and writes in place`, async (name, mode) => {
    const whole = modules[name](x);
    const cache = new KVCache({ batch: 2, numKvHeads: 2, headDim: 4, maxLength: 8, device });
    let traces = 0;
    const forward = (y) => {
      traces++;
      return modules[name](y, cache);
    };
    const step = mode === 'compiled' ? compile(forward) : forward;
    const run = (...range) => scope(() => step(x.slice(null, range).add(0)));
    const { copiesOnWrite } = device.stats();
    let start = 0;
    for (const stop of [2, 3, 5, 6, 7]) {
      await expectClose(run(start, stop), await whole.slice(null, [start, stop]).data());
      start = stop;
    }
    expect(device.stats().copiesOnWrite).toBe(copiesOnWrite);
    expect(traces).toBe(mode === 'compiled' ? 2 : 5);

    await expect(run(0, 2).data()).rejects.toMatchObject({ name: 'CheckError' });
    cache.truncate(7);
    expect(await cache.length.item()).toBe(7);
  });
}
