import { tensor } from '@tensorloom/core';
import { generate, loadModel } from '@tensorloom/models';
import { describe, expect, test } from 'vitest';
import {
  collect,
  editedCheckpoint,
  expectWithin,
  tiny as gpt2,
  LLAMA,
  llama,
  loadPackedAndUnpacked,
  renamed,
  TINY,
} from './checkpoints.js';

/** What the tiny language models must give on every device. */
export async function describeTinyLanguageModels(device) {
  await describeFamily('GPT-2', TINY, gpt2, device, { mostDispatches: 10, quantize: 'int8' });
  // Only WebGPU fuses a thin product with its neighbours, and most fully where it binds many buffers.
  const mostDispatches = { webgpu: 6, 'webgpu-baseline': 7 }[device.name] ?? 15;
  await describeFamily('Llama', LLAMA, llama, device, { mostDispatches, quantize: 'int4' });
}

async function describeFamily(family, folder, tiny, device, { mostDispatches, quantize }) {
  const model = await loadModel(folder, { device });
  const ids = (rows) => tensor(rows, { dtype: 'int32', device });
  const run = (options) => collect(generate(model, tiny.prompt, { maxTokens: 20, stopTokens: [], ...options }));

  describe(`tiny ${family} on ${device.name}`, () => {
    // This comes first, while there is no garbage whose collection would move the counts.
    test('decoding compiles, copies and grows nothing once under way, and downloads only tokens', async () => {
      const before = device.stats();
      const steps = [];
      for await (const _ of generate(model, tiny.prompt, { maxTokens: 12, seed: 1, stopTokens: [] })) {
        const { kernelsCompiled, liveBytes } = device.stats();
        steps.push({ kernelsCompiled, liveBytes });
      }
      expect(steps.slice(1, -1)).toEqual(Array(10).fill(steps[1]));
      expect(device.stats().copiesOnWrite).toBe(before.copiesOnWrite);
      expect(device.stats().downloadedBytes - before.downloadedBytes).toBeLessThan(12 * 16);
    });

    // The CPU backend spells norms and attention out in many kernels.
    if (device.name !== 'cpu')
      test(`a layer adds at most ${mostDispatches} dispatches to a step, and the rest of it takes 9`, async () => {
        const repeatLayers = (weights) =>
          new Map([...weights, ...renamed(weights, (name) => name.replace(/\.([01])\./, (_, n) => `.${+n + 2}.`))]);
        const deeper = await loadModel(await editedCheckpoint({ num_hidden_layers: 4 }, repeatLayers, folder, device), {
          device,
        });
        const dispatchesOfStep = async (either) => {
          const counts = [];
          for await (const _ of generate(either, tiny.prompt, { maxTokens: 4, stopTokens: [] })) {
            counts.push(device.stats().dispatches);
          }
          return counts[2] - counts[1];
        };
        const ofTwoLayers = await dispatchesOfStep(model);
        const perLayer = ((await dispatchesOfStep(deeper)) - ofTwoLayers) / 2;
        expect(ofTwoLayers - 2 * perLayer).toBeLessThanOrEqual(9);
        expect(perLayer).toBeGreaterThan(0);
        expect(perLayer).toBeLessThanOrEqual(mostDispatches);
      });

    test('a batch gives the logits of transformers, and leaves only them', async () => {
      const batch = ids(tiny.batch);
      const before = device.stats().liveTensors;
      const logits = model.forward(batch);
      expect(device.stats().liveTensors).toBe(before + 1);
      expect(logits.shape).toEqual([2, 7, model.vocabSize]);
      await expectWithin(logits, tiny.batchLogits, 1e-4);
    });

    test('a batch fed in parts through a cache gives the same', async () => {
      const cache = model.createCache({ batch: 2, maxLength: 7 });
      const expected = tensor(tiny.batchLogits, { shape: [2, 7, model.vocabSize], device });
      for (const range of [
        [0, 3],
        [3, 4],
        [4, 7],
      ]) {
        const logits = model.forward(ids(tiny.batch).slice(null, range), { cache });
        await expectWithin(logits, await expected.slice(null, range).data(), 1e-4);
      }
      await expect(model.forward(ids([[1], [2]]), { cache }).data()).rejects.toThrow(/KVCache overflow/);
    });

    test('float16 weights give nearly the same', async () => {
      const half = await loadModel(folder, { device, dtype: 'float16' });
      const logits = half.forward(ids(tiny.batch));
      expect(logits.dtype).toBe('float16');
      await expectWithin(logits, tiny.batchLogits, 5e-2);
      expect(await collect(generate(half, tiny.prompt, { maxTokens: 3 }))).toEqual(tiny.greedy.slice(0, 3));
    });

    test('so do bfloat16 weights, with three bits fewer', async () => {
      const brief = await loadModel(folder, { device, dtype: 'bfloat16' });
      const logits = brief.forward(ids(tiny.batch));
      expect(logits.dtype).toBe('bfloat16');
      await expectWithin(logits, tiny.batchLogits, 8 * 5e-2);
      const decode = (cache) => collect(generate(brief, tiny.prompt, { maxTokens: 2, cache }));
      expect([await decode(true), await decode(false)]).toEqual([tiny.greedy.slice(0, 2), tiny.greedy.slice(0, 2)]);
    });

    test(`${quantize} gives what its unpacked weights give, also when decoding`, async () => {
      const [packed, unpacked] = await loadPackedAndUnpacked(folder, quantize, device);
      await expectWithin(packed.forward(ids(tiny.batch)), await unpacked.forward(ids(tiny.batch)).data(), 2e-4);
      const decode = (either) => collect(generate(either, tiny.prompt, { maxTokens: 4 }));
      expect(await decode(packed)).toEqual(await decode(unpacked));
    });

    test.each([true, false])('greedy tokens are those of transformers (cache: %s)', async (cache) => {
      expect(await run({ temperature: 0, cache })).toEqual(tiny.greedy);
    });

    // Sampling is the same for every family.
    if (folder !== TINY) return;

    test.each([
      [[1, 3, 3, -Infinity], [1]],
      [[-Infinity, -1e30, -Infinity, -Infinity], [1]],
      [[1, 3, 2, NaN], 'CheckError'],
      [[Infinity, 3, 2, 1], 'CheckError'],
      [Array(4).fill(-Infinity), 'CheckError'],
    ])('the greedy choice from %o is %o', async (logits, expected) => {
      const forward = () => tensor([[logits]], { device });
      const constant = { device, vocabSize: 4, contextLength: 2, stopTokens: [], forward };
      expect(await collect(generate(constant, [0], { cache: false })).catch(({ name }) => name)).toEqual(expected);
    });

    test.each([{ topK: 1 }, { topP: 1e-60 }, { temperature: 1e-6 }, { temperature: 1e-60 }])(
      'sampling with %o is greedy',
      async (options) => expect(await run({ ...options, maxTokens: 8 })).toEqual(tiny.greedy.slice(0, 8)),
    );

    test('a seed repeats, with or without a cache, and another seed differs', async () => {
      const options = { topK: 40, topP: 0.95, seed: 1, maxTokens: 6 };
      const tokens = await run(options);
      expect(await run({ ...options, cache: false })).toEqual(tokens);
      expect(await run({ ...options, seed: 2 })).not.toEqual(tokens);
    });
  });
}
