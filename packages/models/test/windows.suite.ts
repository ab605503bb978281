import { compile, tensor } from '@tensorloom/core';
import { generate, loadModel } from '@tensorloom/models';
import { describe, expect, test } from 'vitest';
import { collect, editedCheckpoint, expectWithin, renamed } from './checkpoints.js';
import { tinyOf } from './families.suite.js';

const textOf = (length, seed) => Array.from({ length }, (_, i) => ((i + seed) ** 2 % 43) + 3);

/** What padded batches must give through rings, on every device. Each of `families` has a window. */
export function describeRowsAlone(device, families) {
  const ints = (rows) => tensor(rows, { dtype: 'int32', device });

  test.each(families)(
    `each row of a padded batch of %s gets what it would alone, on ${device.name}`,
    async (family) => {
      using model = await loadModel(tinyOf(family).folder, { device });
      using cache = model.createCache({ batch: 2, maxRewind: 1 });
      // Phi-3 turns the longer text by other frequencies than the shorter.
      const texts = [textOf(17, 1), textOf(6, 2)];
      const ids = ints([texts[0].slice(0, -3), [...Array(11).fill(0), ...texts[1].slice(0, -3)]]);
      const options = { attentionMask: ids.greater(0), lastOnly: true };
      const alone = texts.map((text) => model.forward(ints([text])));
      const expectAlone = async (logits, fromEnd) => {
        for (const row of [0, 1])
          await expectWithin(logits.slice(row), await alone[row].slice(0, fromEnd).data(), 1e-4);
      };
      await expectAlone(model.forward(ids, options), -4);
      await expectAlone(model.forward(ids, { ...options, cache }), -4);
      const step = compile((next) => model.forward(next, { cache }));
      for (const at of [-3, -2, -1]) await expectAlone(step(ints(texts.map((text) => [text.at(at)]))), at);
    },
  );
}

export function describeGenerateWithRings(device) {
  describe(`generate with rings on ${device.name}`, () => {
    const { folder, prompt, greedy } = tinyOf('mistral');
    const options = { maxTokens: 4, stopTokens: [] };

    test("a caller's cache is cut back after a stop token, a break and an abort in the prompt", async () => {
      using model = await loadModel(folder, { device });
      using cache = model.createCache({ maxRewind: 0 });
      const run = (ids, more) => generate(model, ids, { ...options, cache, ...more });
      expect(await collect(run(prompt, { stopTokens: [greedy[0]] }))).toEqual([]);
      for await (const id of run([greedy[0]])) if (id === greedy[1]) break;

      const controller = new AbortController();
      const forward = model.forward.bind(model);
      const aborting = {
        ...model,
        createCache() {},
        forward(...args) {
          controller.abort();
          return forward(...args);
        },
      };
      const aborted = generate(aborting, textOf(20, 3), { ...options, cache, signal: controller.signal });
      await expect(collect(aborted)).rejects.toMatchObject({ name: 'AbortError' });
      expect(await cache.lengths().array()).toEqual([prompt.length + 2]);
      expect(await collect(run([greedy[2]], { maxTokens: greedy.length - 3 }))).toEqual(greedy.slice(3));
    });

    test('rings of one size and different lengths do not share a step', async () => {
      using model = await loadModel(folder, { device });
      for (const maxLength of [prompt.length + 2, 64]) {
        using cache = model.createCache({ maxLength, maxRewind: 0 });
        const maxTokens = Math.min(maxLength - prompt.length, greedy.length);
        const tokens = generate(model, prompt, { ...options, maxTokens, cache });
        expect(await collect(tokens)).toEqual(greedy.slice(0, maxTokens));
      }
    });

    test('a layer takes no more dispatches with a ring than without a window', async () => {
      const doubled = (weights) =>
        new Map([...weights, ...renamed(weights, (name) => name.replace(/\.([01])\./, (_, n) => `.${+n + 2}.`))]);
      const dispatchesOfStep = async (window, layers) => {
        const settings = { sliding_window: window, num_hidden_layers: layers };
        const edited = await editedCheckpoint(settings, layers > 2 ? doubled : undefined, folder, device);
        using model = await loadModel(edited, { device });
        const counts = [];
        for await (const _ of generate(model, prompt, options)) counts.push(device.stats().dispatches);
        return counts[2] - counts[1];
      };
      const ofTwoLayers = async (window) => (await dispatchesOfStep(window, 4)) - (await dispatchesOfStep(window, 2));
      expect(await ofTwoLayers(5)).toBeLessThanOrEqual(await ofTwoLayers(null));
    });
  });
}
