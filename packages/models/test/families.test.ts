import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { defaultDevice, ones, tensor } from '@tensorloom/core';
import { saveSafetensors } from '@tensorloom/io';
import { generate, loadModel } from '@tensorloom/models';
import { beforeEach, describe, expect, test } from 'vitest';
import { collect, editedCheckpoint, expectWithin, freshDevice, refusal } from './checkpoints.js';
import { FAMILIES, tinyOf } from './families.suite.js';

beforeEach(freshDevice);

const ids = (rows) => tensor(rows, { dtype: 'int32' });
const lastLogits = (model, { text }) => model.forward(ids([text]), { lastOnly: true });

describe.each(FAMILIES)('%s', (family) => {
  const tiny = tinyOf(family);

  for (const { settings, lastLogits: expected } of [{ settings: {}, ...tiny }, ...tiny.variants]) {
    test(`honours ${JSON.stringify(settings)}`, async () => {
      const edits = Object.entries(settings).map(([key, value]) => [key, value === 'absent' ? undefined : value]);
      const model = await loadModel(await editedCheckpoint(Object.fromEntries(edits), undefined, tiny.folder));
      await expectWithin(lastLogits(model, tiny), expected, 1e-4);
    });
  }

  test.each([undefined, 'int4'])('reads what stateDict saved, and frees all (quantize: %s)', async (quantize) => {
    const folder = await editedCheckpoint({}, undefined, tiny.folder);
    const model = await loadModel(folder, { quantize });
    await saveSafetensors(model.stateDict(), join(folder, 'model.safetensors'));
    const again = await loadModel(folder);
    const [first, second] = [lastLogits(model, tiny), lastLogits(again, tiny)];
    expect(await second.data()).toEqual(await first.data());
    for (const each of [model, again]) each.dispose();
    // Two sets of ids and two of logits are left.
    expect(defaultDevice().stats().liveTensors).toBe(4);
  });
});

test.each([
  ['mistral', { layer_types: ['full_attention'] }, /layer_types .* the model has 2 layers/],
  ['mistral', { sliding_window: 0 }, /sliding_window is 0/],
  ['qwen2', { use_sliding_window: false }, /layer_types .* no sliding_window is in force/],
  ['qwen2', { partial_rotary_factor: 0.5 }, /partial_rotary_factor is 0.5/],
  ['qwen3', { layer_types: ['full_attention', 'linear_attention'] }, /list of full_attention or sliding_attention/],
  ['qwen3', { architectures: ['Qwen3ForSequenceClassification'] }, /Qwen3ForSequenceClassification/],
  ['qwen3', { auto_map: { AutoModel: 'custom.Model' } }, /auto_map/],
  ['qwen3-moe', { num_experts_per_tok: 7 }, /num_experts_per_tok is 7, but the limit is 6/],
  ['qwen3-moe', { mlp_only_layers: 1 }, /mlp_only_layers is 1, but it must be a list/],
  ['qwen3-moe', { layer_types: ['full_attention', 'sliding_attention'] }, /in every layer/],
  ['gemma3', { attn_logit_softcapping: 50 }, /attn_logit_softcapping is 50/],
  ['gemma3', { use_bidirectional_attention: true }, /use_bidirectional_attention is true/],
  ['gemma3', { sliding_window: null }, /sliding_window is null/],
  ['gemma3', { rope_parameters: { rope_theta: 5 } }, /must have a section for full_attention/],
  ['gemma3', { rope_scaling: { type: 'linear', factor: 8 } }, /calls it rope_type/],
  ['phi3', { rope_scaling: { type: 'linear', factor: 2 } }, /type is "linear"/],
  ['phi3', { rope_scaling: { type: 'longrope', long_factor: [1] } }, /long_factor is \[1\], but .* list of 4/],
  ['phi3', { rope_parameters: { partial_rotary_factor: 0.4 } }, /partial_rotary_factor is 0.4/],
])('%s refuses %j before it needs the weights', async (family, settings, message) => {
  const folder = await editedCheckpoint(settings, undefined, tinyOf(family).folder);
  rmSync(join(folder, 'model.safetensors'));
  await expect(loadModel(folder)).rejects.toMatchObject(refusal('FormatError', message));
});

test('Gemma refuses float16 with the remedy, and bfloat16 holds what would overflow', async () => {
  const tiny = tinyOf('gemma3');
  const name = 'model.layers.0.post_feedforward_layernorm.weight';
  const folder = await editedCheckpoint({}, (weights) => weights.set(name, weights.get(name).add(6e4)), tiny.folder);
  await expect(loadModel(folder, { dtype: 'float16' })).rejects.toThrow(/overflow float16. Use dtype 'bfloat16'/);
  const expected = await lastLogits(await loadModel(folder), tiny).data();
  await expectWithin(lastLogits(await loadModel(folder, { dtype: 'bfloat16' }), tiny), expected, 0.1);
});

describe('experts that are saved one by one', () => {
  const UP = 'model.layers.1.mlp.experts.4.up_proj.weight';

  test.each([
    [(weights) => weights.delete(UP) && weights, /layers.1.mlp.experts.gate_up_proj lacks 1 of its parts/],
    [(weights) => weights.set(UP, ones([16, 64])), /experts.4.up_proj.weight is \[16, 64\], but must be \[32, 32\]/],
    [(weights) => weights.set(UP.replace('4', '6'), ones([32, 32])), /experts.6.up_proj.weight is unexpected/],
  ])('name what does not fit, and leak nothing: %#', async (edit, message) => {
    const folder = await editedCheckpoint({}, edit, tinyOf('qwen3-moe').folder);
    const { liveTensors, liveBytes } = defaultDevice().stats();
    await expect(loadModel(folder)).rejects.toMatchObject(refusal('FormatError', message));
    expect(defaultDevice().stats()).toMatchObject({ liveTensors, liveBytes });
  });
});

describe('longrope', () => {
  const tiny = tinyOf('phi3');

  test.each([4, 5, 6])('generates the same from a prompt that ends %i tokens later', async (more) => {
    const [model, prompt] = [await loadModel(tiny.folder), [...tiny.prompt, ...tiny.greedy.slice(0, more)]];
    const tokens = await collect(generate(model, prompt, { maxTokens: 4, stopTokens: [] }));
    expect(tokens).toEqual(tiny.greedy.slice(more, more + 4));
  });

  test("a cache of the caller's serves on either side of the original length, and says so across it", async () => {
    const model = await loadModel(tiny.folder);
    const inTwo = (first, end) => {
      const cache = model.createCache();
      model.forward(ids([tiny.text.slice(0, first)]), { cache });
      return model.forward(ids([tiny.text.slice(first, end)]), { cache, lastOnly: true });
    };
    await expectWithin(inTwo(13, 14), tiny.lastLogits, 1e-4);
    await expectWithin(inTwo(11, 12), await lastLogits(model, { text: tiny.text.slice(0, 12) }).data(), 1e-4);
    await expect(inTwo(12, 13).data()).rejects.toThrow(/more than 12 tokens.*pass the whole text again/);
  });

  test('Phi-3 opens with the auto_map of its published folders', async () => {
    const folder = await editedCheckpoint({ auto_map: { AutoConfig: 'phi3.Config' } }, undefined, tiny.folder);
    await expectWithin(lastLogits(await loadModel(folder), tiny), tiny.lastLogits, 1e-4);
  });
});
