import { join } from 'node:path';
import { defaultDevice, tensor } from '@tensorloom/core';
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

test.each([
  ['GPT-2', TINY, 2, 32 * 128],
  ['Llama', LLAMA, 1, 32 * 64],
  ['BERT', BERT, 3, 32 * 64],
])(
  "%s keeps only its embeddings in floats, and never holds two projections' floats",
  async (_, folder, embeddings, largest) => {
    const model = await loadModel(folder, { quantize: 'int4' });
    expect(floatMatrices(model)).toHaveLength(embeddings);
    const { liveBytes, peakBytes } = defaultDevice().stats();
    expect(peakBytes).toBeLessThan(liveBytes + 1.25 * 4 * largest);
    model.dispose();
    expect(defaultDevice().stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
  },
);

test('the head stays in floats, and so does a layer that no group fits', async () => {
  const model = await loadModel(BIASED_LLAMA, { quantize: 'int8' });
  expect(floatMatrices(model)).toEqual(['embed_tokens.weight', 'layers.0.mlp.down_proj.weight', 'lm_head.weight']);
  await expectWithin(model.forward(tensor(llama.biased.ids, { dtype: 'int32' })), llama.biased.logits, 0.1);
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
  const bytesOf = async (model) => Buffer.from(await serializeSafetensors(model.stateDict()));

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
