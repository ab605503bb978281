import { Engine, generate, loadModel } from '@tensorloom/models';
import { describe, expect, test } from 'vitest';
import { collect, fixture } from './checkpoints.js';

export const ENDLESS = { stopTokens: [] };

/** Numbers from 0 up to `bound`, the same for a seed. */
export function randomOf(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

export function promptOf({ vocabSize }, length, seed = length) {
  const random = randomOf(seed);
  return Array.from({ length }, () => random(vocabSize));
}

const SETTINGS = [
  {},
  { temperature: 0.9, seed: 1 },
  { topP: 0.8, seed: 2 },
  { topK: 5, repetitionPenalty: 1.3, seed: 3 },
  { minP: 0.1, frequencyPenalty: 0.5, seed: 4 },
  { processLogits: async (logits, ids) => (await logits.data()).fill(-Infinity, 0, ids.length % 16) },
];

/** A request for each kind of settings, with texts of unlike lengths. The longest fills the context, up to 60 tokens. */
export function mixedRequests(model, count = SETTINGS.length) {
  const longest = Math.min(model.contextLength, 60);
  return SETTINGS.slice(0, count).map((settings, index) => {
    const length = 1 + Math.floor(((longest - 12) * index) / (count - 1));
    return [promptOf(model, length), { ...ENDLESS, ...settings, maxTokens: 11 - (index % 2) * 4 }];
  });
}

export async function expectLoneAnswers(engine, requests) {
  const together = await Promise.all(requests.map((request) => collect(engine.generate(...request))));
  for (const [index, request] of requests.entries()) {
    expect(together[index], `request ${index}`).toEqual(await collect(generate(engine.model, ...request)));
  }
  expect(engine.stats()).toMatchObject({ running: 0, waiting: 0, paused: 0, takenPages: 0 });
}

/** The texts outgrow the windows of these models, and the length past which Phi-3 turns its keys otherwise. */
export function describeEngine(device, families, count = undefined) {
  describe.each(families)(`an engine of tiny %s on ${device.name}`, (family) => {
    test('gives each request the tokens that it gets alone', async () => {
      using model = await loadModel(fixture(`tiny-${family}`), { device });
      using engine = new Engine(model, { maxSequences: 4, stepTokens: 16 });
      await expectLoneAnswers(engine, mixedRequests(model, count));
    });
  });
}
