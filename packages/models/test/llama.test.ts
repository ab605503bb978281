import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { defaultDevice, ones, tensor } from '@tensorloom/core';
import { generate, loadModel } from '@tensorloom/models';
import { beforeEach, expect, test } from 'vitest';
import {
  BIASED_LLAMA,
  editedCheckpoint,
  expectWithin,
  freshDevice,
  LLAMA,
  llama,
  refusal,
  renamed,
} from './checkpoints.js';

beforeEach(freshDevice);

const edited = (settings, edit) => editedCheckpoint(settings, edit, LLAMA);
const lastLogits = (model) => model.forward(tensor([llama.prompt], { dtype: 'int32' }), { lastOnly: true });

test.each(llama.variants)('honours variant %#, $settings', async (variant) => {
  await expectWithin(lastLogits(await loadModel(await edited(variant.settings))), variant.lastLogits, 1e-4);
});

test('has biases, a head of its own and one key head if its config says so', async () => {
  const model = await loadModel(BIASED_LLAMA);
  await expectWithin(model.forward(tensor(llama.biased.ids, { dtype: 'int32' })), llama.biased.logits, 5e-5);
});

test.each([
  ['no prefix', (weights) => renamed(weights, (name) => name.replace('model.', ''))],
  ['frequencies', (weights) => weights.set('model.layers.0.self_attn.rotary_emb.inv_freq', ones([8]))],
  ['the head alone', (weights) => renamed(weights, (name) => name.replace('model.embed_tokens', 'lm_head'))],
])('reads weights with %s', async (_, edit) => {
  await expectWithin(lastLogits(await loadModel(await edited({}, edit))), llama.lastLogits, 1e-4);
});

test('a short text takes no cache for all of a long context, and dispose frees everything', async () => {
  const model = await loadModel(await edited({ max_position_embeddings: 131_072 }));
  const tokens = generate(model, llama.prompt);
  expect((await tokens.next()).value).toBe(llama.greedy[0]);
  await tokens.return();
  // All of the context would take 67 MB.
  expect(defaultDevice().stats().peakBytes).toBeLessThan(2e6);
  model.dispose();
  expect(defaultDevice().stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
});

test.each([
  [{ rope_scaling: { rope_type: 'longrope' } }, /rope_scaling: rope_type is "longrope"/],
  [{ rope_scaling: { type: 'su' } }, /type is "su"/],
  [{ rope_scaling: 'linear' }, /rope_scaling is "linear", but it must be an object/],
  [{ rope_parameters: { rope_type: 'linear' } }, /factor is missing/],
  [{ rope_parameters: { full_attention: { rope_theta: 5 } } }, /full_attention/],
  [{ rope_parameters: { partial_rotary_factor: 0.5 } }, /partial_rotary_factor is 0.5/],
  [{ partial_rotary_factor: 0.25 }, /partial_rotary_factor is 0.25/],
  [{ rope_interleaved: true }, /rope_interleaved is true/],
  [{ rope_traditional: true }, /rope_traditional is true/],
  [{ rope_scaling: { factor: 2 } }, /rope_scaling: rope_type is missing/],
  [{ sliding_window: 16 }, /sliding_window is 16/],
  [{ layer_types: ['full_attention', 'sliding_attention'] }, /layer_types/],
  [{ num_key_value_heads: 3 }, /must divide the 4 query heads/],
  [{ head_dim: 7 }, /even size/],
  [{ architectures: ['LlamaForSequenceClassification'] }, /LlamaForSequenceClassification/],
])('refuses %j before it needs the weights', async (settings, message) => {
  const folder = await edited(settings);
  rmSync(join(folder, 'model.safetensors.index.json'));
  await expect(loadModel(folder)).rejects.toMatchObject(refusal('FormatError', message));
});

test.each([undefined, 'int4'])('a missing shard is named, and nothing leaks (quantize: %s)', async (quantize) => {
  const folder = await edited({});
  rmSync(join(folder, 'model-00003-of-00003.safetensors'));
  await expect(loadModel(folder, { quantize })).rejects.toMatchObject(refusal('FileError', /has no model-00003-of/));
  expect(defaultDevice().stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
});
