import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Device, ones, tensor, zeros } from '@tensorloom/core';
import { saveSafetensors } from '@tensorloom/io';
import { loadModel } from '@tensorloom/models';
import { beforeEach, describe, expect, test } from 'vitest';
import { editedCheckpoint, expectWithin, freshDevice, renamed, TINY, tiny } from './checkpoints.js';

let device: Device;
beforeEach(async ({ task }) => {
  device = await freshDevice({ task });
});

const lastLogits = (model) => model.forward(tensor([tiny.prompt], { dtype: 'int32' }), { lastOnly: true });
const WTE = 'transformer.wte.weight';

describe('loadModel', () => {
  test('takes the memory of the weights once, and gives it back', async () => {
    const model = await loadModel(TINY);
    const parameters = [...model.parameters().values()];
    expect(device.stats().peakBytes).toBeLessThan(1.1 * parameters.reduce((bytes, { size }) => bytes + 4 * size, 0));
    expect(device.stats().liveTensors).toBe(parameters.length);
    expect(model).toMatchObject({ training: false, vocabSize: 301, contextLength: 48, stopTokens: [300] });
    model.dispose();
    expect(device.stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
  });

  test.each(tiny.variants)('honours $settings', async (variant) => {
    await expectWithin(lastLogits(await loadModel(await editedCheckpoint(variant.settings))), variant.lastLogits, 5e-5);
  });

  test.each([
    ['no prefix', (weights) => renamed(weights, (name) => name.replace('transformer.', ''))],
    [
      'masks',
      (weights) => weights.set('h.0.attn.bias', ones([1, 1, 48, 48])).set('h.1.attn.masked_bias', tensor(-1e4)),
    ],
    ['the head as well', (weights) => weights.set('lm_head.weight', weights.get(WTE))],
    ['the head alone', (weights) => renamed(weights, (name) => (name === WTE ? 'lm_head.weight' : name))],
  ])('reads weights with %s', async (_, edit) => {
    await expectWithin(lastLogits(await loadModel(await editedCheckpoint({}, edit))), tiny.lastLogits, 5e-5);
  });

  test('uses a head that is not tied', async () => {
    const negate = (weights) => weights.set('lm_head.weight', weights.get(WTE).neg());
    const model = await loadModel(await editedCheckpoint({ tie_word_embeddings: false }, negate));
    await expectWithin(lastLogits(model).neg(), tiny.lastLogits, 5e-5);
  });

  test('ties a head that is a copy of the embedding, and no other', async () => {
    const withHead = (change) =>
      editedCheckpoint({}, (weights) => weights.set('lm_head.weight', change(weights.get(WTE))));
    const [tied, copied] = [await loadModel(TINY), await loadModel(await withHead((weight) => weight))];
    expect([...copied.parameters().keys()]).toEqual([...tied.parameters().keys()]);
    const other = await loadModel(await withHead((weight) => weight.neg()));
    await expectWithin(lastLogits(other).neg(), tiny.lastLogits, 5e-5);
  });

  test('reads what stateDict saved', async () => {
    const folder = await editedCheckpoint({});
    await saveSafetensors((await loadModel(folder)).stateDict(), join(folder, 'model.safetensors'));
    await expectWithin(lastLogits(await loadModel(folder)), tiny.lastLogits, 5e-5);
  });

  test('takes stop tokens from generation_config.json, or else from config.json', async () => {
    const folder = await editedCheckpoint({ eos_token_id: [7, 8] });
    expect((await loadModel(folder)).stopTokens).toEqual([300]);
    rmSync(join(folder, 'generation_config.json'));
    expect((await loadModel(folder)).stopTokens).toEqual([7, 8]);
  });

  test.each([
    [{ model_type: 'mamba' }, /model_type is "mamba", but the supported values are gpt2/],
    [{ model_type: undefined }, /model_type is missing/],
    [{ architectures: ['GPT2ForSequenceClassification'] }, /GPT2ForSequenceClassification/],
    [{ activation_function: 'toString' }, /activation_function is "toString"/],
    [{ add_cross_attention: true }, /add_cross_attention is true/],
    [{ is_causal: false }, /is_causal is false/],
    [{ pruned_heads: { 0: [1] } }, /pruned_heads/],
    [{ quantization_config: { bits: 4 } }, /quantization_config/],
    [{ auto_map: { AutoModel: 'custom.Model' } }, /auto_map/],
    [{ n_head: 5 }, /5 heads do not divide a width of 32/],
    [{ n_layer: 1e9 }, /n_layer is 1000000000, but the limit is 1024/],
    [{ vocab_size: 2 ** 40 }, /vocab_size is 1099511627776, but the limit is 16777216/],
    [{ n_layer: '2' }, /n_layer is "2", but it must be a whole number/],
    [{ scale_attn_weights: 'false' }, /must be true or false/],
    [{ n_layer: 3 }, /h.2.ln_1.weight is missing/],
    [{ n_layer: 1 }, /h.1.ln_1.weight is unexpected/],
    [{ n_inner: 64 }, /h.0.mlp.c_fc.weight is \[32, 128\], but must be \[32, 64\]/],
    [{ tie_word_embeddings: false }, /lm_head.weight is missing/],
  ])('refuses %o by name, and leaks nothing', async (settings, message) => {
    const folder = await editedCheckpoint(settings);
    const { liveTensors, liveBytes } = device.stats();
    await expect(loadModel(folder)).rejects.toMatchObject({
      name: 'FormatError',
      message: expect.stringMatching(message),
    });
    expect(device.stats()).toMatchObject({ liveTensors, liveBytes });
  });

  test('the model names input that it cannot take', async () => {
    const model = await loadModel(TINY);
    const ids = (shape) => zeros(shape, { dtype: 'int32' });
    expect(() => model.forward(ids([3]))).toThrow(/must be \[batch, sequence\], but are \[3\]/);
    expect(() => model.forward(ids([1, 49]))).toThrow(/49 positions do not fit in the model's context of 48/);
    expect(() => model.forward(zeros([1, 3]))).toThrow(/must be int32/);
    await expect(model.forward(ids([1, 3]).add(301)).data()).rejects.toThrow(/out of the range 0 to 300/);
    expect(() => model.forward([[1, 2]])).toThrow(/ids must be an int32 tensor/);
  });

  test('a kind that the folder does not hold is refused', async () => {
    expect((await loadModel(TINY, { kind: 'language' })).vocabSize).toBe(301);
    await expect(loadModel(TINY, { kind: 'encoder' })).rejects.toThrow(/"gpt2", but .* 'language', and 'encoder' is/);
    await expect(loadModel(TINY, { kind: 'diffusion' })).rejects.toThrow(/kind must be one of language, encoder/);
  });

  test('an option that it would ignore is an error', async () => {
    await expect(loadModel(TINY, { quantize: 'int2' })).rejects.toThrow(/quantize must be one of int8, int4/);
    await expect(loadModel(TINY, { dtype: 'int32' })).rejects.toThrow(/loadModel: dtype must be one of float16/);
    await expect(loadModel(TINY, { dType: 'float16' })).rejects.toThrow(/loadModel: unknown option 'dType'/);
    await expect(loadModel(TINY, 'float16')).rejects.toThrow(/loadModel: options must be an object/);
    const model = await loadModel(TINY);
    const ids = zeros([1, 3], { dtype: 'int32' });
    expect(() => model.forward(ids, { mask: ids })).toThrow(/unknown option 'mask'/);
    expect(() => model.forward(ids, model.createCache())).toThrow(/options must be an object/);
    expect(() => model.createCache(8)).toThrow(/options must be an object, not 8/);
  });
});
