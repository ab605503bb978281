import { join } from 'node:path';
import { compile, defaultDevice, tensor } from '@tensorloom/core';
import { saveSafetensors, serializeSafetensors } from '@tensorloom/io';
import { loadModel } from '@tensorloom/models';
import { beforeEach, describe, expect, test } from 'vitest';
import {
  BERT,
  BIASED_LLAMA,
  editedCheckpoint,
  expectWithin,
  freshDevice,
  LLAMA,
  llama,
  refusal,
  TINY,
} from './checkpoints.js';
import { TINY_WHISPER } from './speech.js';

beforeEach(freshDevice);

const floatMatrices = (model) =>
  [...model.stateDict()].flatMap(([name, { ndim }]) => (ndim === 2 && name.endsWith('.weight') ? [name] : []));

const bitsOf = (model, weight, inputs) => (32 * model.stateDict().get(`${weight}.codes`).shape[1]) / inputs;
const bytesOf = async (model) => Buffer.from(await serializeSafetensors(model.stateDict()));
const logitsOf = (model) => model.forward(tensor([[1, 2, 3]], { dtype: 'int32' })).data();

test.each([
  ['GPT-2', TINY, 'wte.weight', ['wpe.weight']],
  ['Llama', LLAMA, 'embed_tokens.weight', []],
  [
    'BERT',
    BERT,
    'embeddings.word_embeddings.weight',
    ['position', 'token_type'].map((table) => `embeddings.${table}_embeddings.weight`),
  ],
])("%s packs its embedding in 8 bits, and never holds two weights' floats", async (_, folder, embedding, floats) => {
  const model = await loadModel(folder, { quantize: 'int4' });
  expect(floatMatrices(model)).toEqual(floats);
  expect(bitsOf(model, embedding, 32)).toBe(8);
  const { liveBytes, peakBytes } = defaultDevice().stats();
  expect(peakBytes).toBeLessThan(liveBytes + 1.25 * 4 * 32 * model.vocabSize);
  model.dispose();
  expect(defaultDevice().stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
});

test('a packed model passes its checks once, and not again in each call', async () => {
  const dispatchesOf = async (quantize) => {
    const model = await loadModel(LLAMA, { quantize });
    const [step, ids] = [compile((some) => model.forward(some)), tensor([[1]], { dtype: 'int32' })];
    step(ids);
    const before = defaultDevice().stats().dispatches;
    step(ids);
    return defaultDevice().stats().dispatches - before;
  };
  // A packed lookup takes a row of codes and a row of ranges, and unpacks them.
  expect(await dispatchesOf('int4')).toBeLessThanOrEqual((await dispatchesOf()) + 2);
});

test('a layer that no group fits stays in floats', async () => {
  const model = await loadModel(BIASED_LLAMA, { quantize: 'int8' });
  expect(floatMatrices(model)).toEqual(['layers.0.mlp.down_proj.weight']);
  await expectWithin(model.forward(tensor(llama.biased.ids, { dtype: 'int32' })), llama.biased.logits, 0.1);
});

describe('a head', () => {
  const WTE = 'transformer.wte.weight';
  const load = async (settings, edit) => loadModel(await editedCheckpoint(settings, edit), { quantize: 'int4' });

  test.each([
    ['a copy of the embedding', (weights) => weights.set('lm_head.weight', weights.get(WTE))],
    ['stored in its place', (weights) => weights.set('lm_head.weight', weights.get(WTE)).delete(WTE) && weights],
  ])('that is %s is tied to its codes', async (_, edit) => {
    const [tied, folder] = [await bytesOf(await load({})), await editedCheckpoint({}, edit)];
    const device = await freshDevice({ task: { id: folder } });
    const model = await loadModel(folder, { quantize: 'int4' });
    expect(device.stats().liveTensors).toBe(model.stateDict().size);
    expect((await bytesOf(model)).equals(tied)).toBe(true);
  });

  // Doubling a table changes its ranges and none of its codes.
  test.each([true, false])('that differs is packed in 8 bits, and saved (tie_word_embeddings: %s)', async (tie) => {
    const settings = { tie_word_embeddings: tie };
    const model = await load(settings, (weights) => weights.set('lm_head.weight', weights.get(WTE).mul(2)));
    expect(bitsOf(model, 'lm_head.weight', 32)).toBe(8);
    const expected = (await logitsOf(await load({}))).map((logit) => 2 * logit);
    expect(await logitsOf(model)).toEqual(expected);
    const saved = await editedCheckpoint(settings, () => model.stateDict());
    expect(await logitsOf(await loadModel(saved, { quantize: 'int4' }))).toEqual(expected);
  });
});

const FC = 'transformer.h.0.mlp.c_fc.weight';

test.each([
  [{ n_inner: 64 }, null, /h.0.mlp.c_fc.weight is \[32, 128\], but must be \[32, 64\]/],
  [{ n_layer: 3 }, null, /h.2.mlp.c_fc.weight is missing/],
  [{}, (weights) => weights.set(FC, weights.get(FC).div(0)), /cannot be packed.* a NaN or an infinity/],
])('unfit weights %# are named, and nothing leaks', async (settings, edit, message) => {
  const folder = await editedCheckpoint(settings, edit);
  const device = await freshDevice({ task: { id: folder } });
  await expect(loadModel(folder, { quantize: 'int8' })).rejects.toMatchObject(refusal('FormatError', message));
  expect(device.stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
});

describe('a model that was saved packed', () => {
  async function savedPacked(source, options, edit = (state) => state) {
    const [model, folder] = [await loadModel(source, options), await editedCheckpoint({}, null, source)];
    await saveSafetensors(edit(model.stateDict()), join(folder, 'model.safetensors'));
    return { model, folder };
  }

  test.each([
    ['GPT-2', TINY, { quantize: 'int4' }],
    ['Llama', BIASED_LLAMA, { quantize: 'int8', dtype: 'float16' }],
    ['BERT', BERT, { quantize: 'int8' }],
  ])('%s comes back the same, with or without quantize', async (_, source, options) => {
    const { model, folder } = await savedPacked(source, options);
    const ids = tensor([[1, 2, 3]], { dtype: 'int32' });
    const expected = [await bytesOf(model), await model.forward(ids).data()];
    for (const quantize of [undefined, options.quantize]) {
      const device = await freshDevice({ task: { id: `${folder} ${quantize}` } });
      const loaded = await loadModel(folder, { ...options, quantize });
      expect(device.stats().liveTensors).toBe(loaded.stateDict().size + Number(source === BIASED_LLAMA));
      expect((await bytesOf(loaded)).equals(expected[0])).toBe(true);
      expect(await loaded.forward(await ids.to(device)).data()).toEqual(expected[1]);
    }
  });

  test.each([undefined, 'int4'])('with its embedding in floats keeps it so (quantize: %s)', async (quantize) => {
    const floats = await loadModel(LLAMA);
    for (const { self_attn, mlp } of floats.layers) {
      for (const layer of [...Object.values(self_attn), ...Object.values(mlp)]) layer.quantize();
    }
    const folder = await editedCheckpoint({}, () => floats.stateDict(), LLAMA);
    const loaded = await loadModel(folder, { quantize });
    expect(floatMatrices(loaded)).toEqual(['embed_tokens.weight']);
    expect(await logitsOf(loaded)).toEqual(await logitsOf(floats));
  });

  test('Whisper comes back the same', async () => {
    const { model, folder } = await savedPacked(TINY_WHISPER, { quantize: 'int8' });
    expect((await bytesOf(await loadModel(folder))).equals(await bytesOf(model))).toBe(true);
  });

  const [CODES, RANGES] = ['codes', 'ranges'].map((part) => `h.0.mlp.c_fc.weight.${part}`);
  test.each([
    [undefined, { quantize: 'int8' }, refusal('ArgumentError', /are int4 already/)],
    [
      (state) => state.set(CODES, state.get(CODES).slice(null, [1, null])),
      {},
      refusal('FormatError', /uint32 \[128, 3\].* no packed form of h.0.mlp.c_fc/),
    ],
    [(state) => state.delete(RANGES) && state, {}, refusal('FormatError', /c_fc.weight.codes is unexpected/)],
  ])('fault %# is named, and nothing leaks', async (edit, options, error) => {
    const { folder } = await savedPacked(TINY, { quantize: 'int4' }, edit);
    const device = await freshDevice({ task: { id: folder } });
    await expect(loadModel(folder, options)).rejects.toMatchObject(error);
    expect(device.stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
  });
});
