import { join } from 'node:path';
import { type Device, tensor } from '@tensorloom/core';
import { generate, loadModel } from '@tensorloom/models';
import { expect, test } from 'vitest';
import { collect, expectWithin, recorded, TINY } from './checkpoints.js';

export const folders = recorded('folders');
export const fixture = (...parts) => join(import.meta.dirname, 'fixtures', ...parts);

/** The logits that the fixture has for each adapter. */
export const someLogits = (model) =>
  model
    .forward(tensor([folders.prompt.map((id) => id % model.vocabSize)], { dtype: 'int32', device: model.device }), {
      lastOnly: true,
    })
    .reshape([-1])
    .take(
      tensor(
        Int32Array.from({ length: Math.ceil(model.vocabSize / 8) }, (_, i) => 8 * i),
        { device: model.device },
      ),
    );

/** What every backend must give. One call has each kind of rule, since shaders are what costs. */
export function steeringSuite(device: () => Device) {
  test('an adapter gives the logits that it gives in PEFT', async () => {
    const { name, base, logits } = folders.adapters.at(-1);
    const model = await loadModel(fixture(base), { adapter: fixture('adapters', name), device: device() });
    await expectWithin(someLogits(model), logits, 1e-4);
    model.dispose();
  });

  test('all rules together give what the same rules give on the host', async () => {
    const model = await loadModel(TINY, { device: device() });
    const { prompt } = folders;
    const [first] = await collect(generate(model, prompt, { maxTokens: 1 }));
    const common = { maxTokens: 12, stopTokens: [], logprobs: 2 };
    const [onDevice, onHost] = [[], []];
    const ids = await collect(
      generate(model, prompt, {
        ...common,
        onLogprobs: (token) => onDevice.push(token),
        repetitionPenalty: 0.8,
        presencePenalty: 0.3,
        frequencyPenalty: 0.2,
        logitBias: { 9: 4 },
        generationConfig: { no_repeat_ngram_size: 2, bad_words_ids: [[prompt.at(-1), first]], forced_eos_token_id: 3 },
      }),
    );
    const processLogits = async (logits, text) => {
      const scores = Float32Array.from(await logits.data());
      scores[9] += 4;
      for (const id of new Set<number>(text)) scores[id] = scores[id] < 0 ? scores[id] * 0.8 : scores[id] / 0.8;
      for (const id of new Set<number>(text.slice(prompt.length))) scores[id] -= 0.3;
      for (const id of text.slice(prompt.length)) scores[id] -= 0.2;
      for (let i = 1; i < text.length; i++) if (text[i - 1] === text.at(-1)) scores[text[i]] = -Infinity;
      if (text.at(-1) === prompt.at(-1)) scores[first] = -Infinity;
      if (text.length === prompt.length + 11) scores[3] = 1e9;
      return scores;
    };
    const options = { ...common, processLogits, onLogprobs: (token) => onHost.push(token) };
    expect(ids).toEqual(await collect(generate(model, prompt, options)));
    expect(onDevice.map(({ id }) => id)).toEqual(ids);
    expect(onDevice[0].top[0].id).toBe(first);
    for (const [i, { logprob }] of onHost.entries()) expect(onDevice[i].logprob).toBeCloseTo(logprob, 4);
    model.dispose();
  });
}
