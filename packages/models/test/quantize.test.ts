import { defaultDevice, tensor } from '@tensorloom/core';
import { loadModel } from '@tensorloom/models';
import { beforeEach, expect, test } from 'vitest';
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
