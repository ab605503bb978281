import { tensor } from '@tensorloom/core';
import { generate } from '@tensorloom/models';
import { KVCache } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { collect } from './checkpoints.js';

/** More than one workgroup takes. */
const VOCABULARY = 5003;
/** The tokens of the nucleus are counted in at most so many groups of about equal probability, and its last by itself. */
const GROUPS = 12;

/** Spreads the ids over [0, 1) in no order. */
const spread = (id) => ((id * 2654435761) % VOCABULARY) / VOCABULARY;

const LOGITS = {
  flat: (id) => spread(id) / 100,
  peaked: (id) => -2 * Math.log(1 + spread(id) * VOCABULARY),
  sloping: (id) => -30 * spread(id),
  tied: (id) => Math.floor(spread(id) * 3),
  equal: () => 7,
  masked: (id) => (id % 500 === 499 ? spread(id) : -Infinity),
};

function constantModel(logits, device) {
  const row = tensor(logits, { shape: [1, 1, logits.length], device });
  return {
    device,
    vocabSize: logits.length,
    contextLength: 10_000,
    stopTokens: [],
    createCache: ({ maxLength }) => [new KVCache({ numKvHeads: 1, headDim: 1, maxLength, device })],
    forward: () => row.add(0),
  };
}

/** The tokens that may be drawn, the likeliest first, with their probabilities. */
function nucleusOf(logits, { topK = logits.length, topP, temperature = 1 }) {
  const order = [...logits.keys()].sort((a, b) => logits[b] - logits[a] || a - b).slice(0, topK);
  const weights = order.map((id) => Math.exp((logits[id] - logits[order[0]]) / temperature));
  const limit = topP * weights.reduce((sum, weight) => sum + weight);
  let [count, mass] = [0, 0];
  while (mass < limit) mass += weights[count++];
  return order.slice(0, count).map((id, rank) => ({ id, probability: weights[rank] / mass }));
}

export function describeSampling(device, draws) {
  describe(`sampling on ${device.name}`, () => {
    test.each([
      ['flat', { topP: 0.9 }],
      ['flat', { topP: 0.001 }],
      ['peaked', { topP: 0.9 }],
      ['peaked', { topP: 0.65 }],
      ['sloping', { topP: 0.5, temperature: 0.1 }],
      ['sloping', { topP: 0.999 }],
      ['sloping', { topK: 10, topP: 0.5 }],
      ['tied', { topP: 0.8 }],
      ['equal', { topP: 0.001 }],
      ['masked', { topP: 0.7 }],
    ])('draws from the nucleus of %s logits with %o', async (name, options) => {
      const logits = Float32Array.from({ length: VOCABULARY }, (_, id) => LOGITS[name](id));
      const nucleus = nucleusOf(logits, options);
      const groups = Array.from({ length: GROUPS + 1 }, () => ({ probability: 0, count: 0 }));
      const groupOf = new Map();
      let before = 0;
      for (const { id, probability } of nucleus) {
        const group = groups[id === nucleus.at(-1).id ? GROUPS : Math.floor(before * GROUPS)];
        groupOf.set(id, group);
        group.probability += probability;
        before += probability;
      }

      const ids = await collect(
        generate(constantModel(logits, device), [0], { ...options, maxTokens: draws, seed: 5 }),
      );
      expect(ids).toHaveLength(draws);
      expect(ids.filter((id) => !groupOf.has(id))).toEqual([]);
      for (const id of ids) groupOf.get(id).count++;
      for (const { probability, count } of groups) {
        const deviation = Math.sqrt(draws * probability * (1 - probability));
        expect(Math.abs(count - draws * probability)).toBeLessThanOrEqual(4 * deviation + 1);
      }
    });

    test('a step with topP takes at most two dispatches more than a greedy one', async () => {
      const model = constantModel(new Float32Array(VOCABULARY), device);
      const dispatchesOfStep = async (options) => {
        const counts = [];
        for await (const _ of generate(model, [0], { ...options, maxTokens: 5 }))
          counts.push(device.stats().dispatches);
        return counts[2] - counts[1];
      };
      const greedy = await dispatchesOfStep({});
      // The model itself takes one.
      expect(greedy).toBeLessThanOrEqual(3);
      expect(await dispatchesOfStep({ topP: 0.9, seed: 1 })).toBeLessThanOrEqual(greedy + 2);
    });

    test.each([{}, { temperature: 1 }, { topP: 0.9 }, { topK: 40, topP: 0.9 }])(
      'with %o, logits whose largest is not finite are an error',
      async (options) => {
        for (const spoil of [
          (x) => x.fill(Number.NaN, 4000, 4001),
          (x) => x.fill(Infinity, -1),
          (x) => x.fill(-Infinity),
        ]) {
          const model = constantModel(spoil(new Float32Array(VOCABULARY)), device);
          await expect(collect(generate(model, [0], options))).rejects.toThrow(/logits are NaN or infinite/);
        }
      },
    );
  });
}
