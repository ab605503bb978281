import { type Device, manualSeed, tensor } from '@tensorloom/core';
import { generate, type LanguageModel, loadModel } from '@tensorloom/models';
import { KVCache } from '@tensorloom/nn';
import { beforeEach, describe, expect, test } from 'vitest';
import { collect, freshDevice, TINY, tiny } from './checkpoints.js';

let device: Device;
let model: LanguageModel;
beforeEach(async ({ task }) => {
  device = await freshDevice({ task });
  model = await loadModel(TINY);
});

const { prompt, greedy } = tiny;
const run = (options, ids = prompt) => collect(generate(model, ids, options));

/** A model that predicts the same at every step. */
function constantModel(probabilities) {
  const logits = tensor([[probabilities.map(Math.log)]]);
  return {
    device,
    vocabSize: probabilities.length,
    contextLength: 5000,
    stopTokens: [],
    createCache: ({ maxLength }) => [new KVCache({ numKvHeads: 1, headDim: 1, maxLength })],
    forward: () => logits.add(0),
  };
}

describe('sampling', () => {
  test.each([
    [{}, [1, 4, 2, 3]],
    [{ temperature: 0.5 }, [1, 16, 4, 9]],
    [{ topK: 2 }, [0, 4, 0, 3]],
    [{ topK: 99 }, [1, 4, 2, 3]],
    [{ topP: 0.75 }, [0, 4, 2, 3]],
    [{ topK: 3, topP: 0.75 }, [0, 4, 0, 3]],
  ])('%o draws in the proportions %o', async (options, weights) => {
    const count = 2000;
    const ids = await collect(
      generate(constantModel([0.1, 0.4, 0.2, 0.3]), [0], { maxTokens: count, seed: 7, ...options }),
    );
    for (const [id, weight] of weights.entries()) {
      const p = weight / weights.reduce((sum, w) => sum + w);
      const share = ids.filter((drawn) => drawn === id).length / count;
      expect(Math.abs(share - p)).toBeLessThanOrEqual(4 * Math.sqrt((p * (1 - p)) / count));
    }
  });

  test('without a seed it differs from call to call, and follows manualSeed', async () => {
    const sample = () => run({ maxTokens: 10, temperature: 1 });
    manualSeed(3);
    const first = await sample();
    expect(await sample()).not.toEqual(first);
    manualSeed(3);
    expect(await sample()).toEqual(first);
  });

  test.each([0, 1])('NaN logits are an error at temperature %i, and the device goes on', async (temperature) => {
    const broken = await loadModel(TINY);
    const bias = broken.parameters().get('ln_f.bias');
    bias.assign(bias.mul(NaN));
    await expect(collect(generate(broken, prompt, { temperature }))).rejects.toThrow(/logits are NaN or infinite/);
    expect(await tensor(1).item()).toBe(1);
  });
});

describe('where it ends', () => {
  const stopAt = greedy.findIndex((id) => id !== greedy[0]);

  test("a stop token, the caller's or the model's, ends it and is not yielded", async () => {
    expect(await run({ stopTokens: [greedy[stopAt]] })).toEqual(greedy.slice(0, stopAt));
    const stopping = { ...constantModel([0.1, 0.9]), stopTokens: [1] };
    expect(await collect(generate(stopping, [0], { maxTokens: 2 }))).toEqual([]);
    expect(await collect(generate(stopping, [0], { maxTokens: 2, stopTokens: [] }))).toEqual([1, 1]);
  });

  test('by default it fills the context, and more than that is an error at once', async () => {
    expect(await run({ stopTokens: [] })).toHaveLength(48 - prompt.length);
    expect(await run({ maxTokens: 0 })).toEqual([]);
    await expect(run({ maxTokens: 36 })).rejects.toThrow(/context of 48; at most 35 more/);
    await expect(run({}, Array(48).fill(1))).rejects.toThrow(/48 tokens leave no room/);
  });

  test('without maxTokens the cache grows with the text, which goes on unbroken', async () => {
    const lengths = [];
    const createCache = ({ maxLength }) => {
      lengths.push(maxLength);
      return [new KVCache({ numKvHeads: 1, headDim: 1, maxLength })];
    };
    // Its favourite follows the number of positions in its cache.
    const forward = (ids, { cache }) => {
      const entries = ids.cast('float32').reshape([1, 1, -1, 1]);
      return cache[0].append(entries, entries).keyLengths.remainder(7).oneHot(7);
    };
    const counting = { device, vocabSize: 7, contextLength: 2100, stopTokens: [], createCache, forward };
    const ids = await collect(generate(counting, [0], { seed: 1, temperature: 0.01 }));
    expect(ids).toEqual(Array.from({ length: 2099 }, (_, i) => (i + 1) % 7));
    expect(lengths).toEqual([1025, 2050, 2100]);
    expect(device.stats().liveTensors).toBe(model.stateDict().size);
  });

  test("a caller's cache holds the prompt and what was yielded, so the text can go on", async () => {
    const cache = model.createCache();
    expect(await run({ cache, maxTokens: 0 }, prompt.slice(0, 4))).toEqual([]);
    expect(await run({ cache, stopTokens: [greedy[stopAt]] }, prompt.slice(4))).toEqual(greedy.slice(0, stopAt));
    expect(await run({ cache, maxTokens: 3 }, greedy.slice(stopAt, 6))).toEqual(greedy.slice(6, 9));
    for await (const id of generate(model, [greedy[9]], { cache })) {
      expect(id).toBe(greedy[10]);
      break;
    }
    expect(await run({ cache, maxTokens: 8 }, [greedy[11]])).toEqual(greedy.slice(12));
    expect(await cache[1].length.item()).toBe(prompt.length + 20);
    await expect(run({ cache, maxTokens: 15 }, [1])).rejects.toThrow(/the cache of 48/);
  });

  test('a call that fails on its prompt leaves every layer of a cache as it was', async () => {
    const cache = [model.createCache()[0], new KVCache({ numKvHeads: 1, headDim: 1, maxLength: 48 })];
    await expect(run({ cache })).rejects.toMatchObject({ name: 'ShapeError' });
    expect(await cache[0].length.item()).toBe(0);
    expect(() => model.forward(tensor([prompt], { dtype: 'int32' }), { cache })).toThrow(/k and v must both be/);
    expect(await cache[0].length.item()).toBe(0);
  });

  test('a timer can abort it, though the backend never waits', async () => {
    const tokens = generate(constantModel([0.1, 0.9]), [0], { signal: AbortSignal.timeout(1) });
    await expect(collect(tokens)).rejects.toMatchObject({ name: 'TimeoutError' });
  });

  test('two generations can take turns on one model', async () => {
    const both = await Promise.all([
      run({ maxTokens: 20 }),
      run({ maxTokens: 15 }, [...prompt, ...greedy.slice(0, 5)]),
    ]);
    expect(both).toEqual([greedy, greedy.slice(5)]);
  });

  describe.each([true, false])('nothing is leaked (cache: %s)', (cache) => {
    test.each([
      ['finishes', () => {}, undefined],
      ['is left', (tokens) => tokens.return(), undefined],
      ['throws', () => Promise.reject(new RangeError()), 'RangeError'],
      ['is aborted', (_, controller) => controller.abort(), 'AbortError'],
    ])('when the loop %s', async (_, body, errorName) => {
      // A first run makes what the device keeps for good, such as the flag of `check`.
      await run({ maxTokens: 1 });
      const { liveTensors, liveBytes } = device.stats();
      const controller = new AbortController();
      const tokens = generate(model, prompt, { maxTokens: 4, topK: 5, seed: 1, cache, signal: controller.signal });
      const loop = async () => {
        for await (const _ of tokens) await body(tokens, controller);
      };
      expect(await loop().catch((error) => error.name)).toBe(errorName);
      expect(device.stats()).toMatchObject({ liveTensors, liveBytes });
    });
  });
});

test.each([
  [[], {}, /prompt is empty/],
  ['text', {}, /must be a list of token ids/],
  [[1, 301], {}, /holds 301, but token ids go from 0 to 300/],
  [[1.5], {}, /holds 1.5/],
  [[1], { maxTokens: -1 }, /maxTokens must be/],
  [[1], { temperature: NaN }, /temperature must be/],
  [[1], { temperature: '0.5' }, /but is '0.5'/],
  [[1], { topK: 0 }, /topK must be/],
  [[1], { topP: 1.5 }, /topP must be/],
  [[1], { seed: 0.5 }, /seed must be/],
  [[1], { stopTokens: ['\n'] }, /stopTokens holds '\\n'/],
  [[1], { cache: {} }, /cache must be/],
  [[1], { max_tokens: 5 }, /unknown option 'max_tokens'/],
  [[1], 5, /options must be an object, not 5/],
])('prompt %j with %o is refused', async (ids, options, message) => {
  await expect(run(options, ids)).rejects.toMatchObject({
    name: 'ArgumentError',
    message: expect.stringMatching(message),
  });
});

test('a model that was not awaited is refused', async () => {
  await expect(collect(generate(Promise.resolve(model), prompt))).rejects.toThrow(/not an object \(Promise\)/);
});
