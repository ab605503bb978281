import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defaultDevice, scope, tanh, tensor } from '@tensorloom/core';
import { saveSafetensors } from '@tensorloom/io';
import { loadModel, registerArchitecture } from '@tensorloom/models';
import { encoderFamily, PostNormEncoder, readPostNorm } from '@tensorloom/models/blocks';
import { crossEntropy, dequantize, quantize } from '@tensorloom/nn';
import { beforeEach, describe, expect, test } from 'vitest';
import { editedCheckpoint, expectWithin, fixture, freshDevice, refusal } from './checkpoints.js';
import { describeEncoders, ENCODERS, encoders, folderOf, outputsOf } from './encoders.suite.js';

describeEncoders(await freshDevice({ task: { id: 'cpu' } }));

beforeEach(freshDevice);

const edited = (family, settings, edit) => editedCheckpoint(settings, edit, fixture(`tiny-${family}-sequence`));
const ints = (rows) => tensor(rows, { dtype: 'int32' });

function storedNames(folder) {
  const file = readFileSync(join(folder, 'model.safetensors'));
  const { __metadata__, ...tensors } = JSON.parse(file.subarray(8, 8 + file.readUInt32LE()));
  return Object.keys(tensors).sort();
}

describe.each(ENCODERS)('%s', (family) => {
  const { right, sequence, variants } = encoders[family];
  const folder = fixture(`tiny-${family}-sequence`);

  test('keeps the published names, and frees all that it holds', async () => {
    const model = await loadModel(folder);
    expect([...model.stateDict().keys()].sort()).toEqual(storedNames(folder));
    expect(model.labels).toEqual(['contradiction', 'neutral', 'entailment']);
    outputsOf(model, right).dispose();
    model.dispose();
    expect(defaultDevice().stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
  });

  test.for(variants)('honours $settings', async ({ settings, logits }) => {
    await expectWithin(outputsOf(await loadModel(await edited(family, settings)), right), logits, 1e-4);
  });

  test.each([
    ['float16', 0.02],
    ['bfloat16', 0.1],
  ])('%s gives nearly the same', async (dtype, tolerance) => {
    const logits = outputsOf(await loadModel(folder, { dtype }), right);
    expect(logits.dtype).toBe(dtype);
    await expectWithin(logits.cast('float32'), sequence.logits, tolerance);
  });

  test('int4 packs the blocks and not the head, and what is saved so loads again', async () => {
    const unpacked = await loadModel(folder);
    for (const [name, weight] of unpacked.parameters()) {
      const bits = /(word|tok)_embeddings/.test(name) ? 8 : weight.ndim === 2 && /\.\d+\./.test(name) && 4;
      if (bits) weight.assign(dequantize(quantize(weight, { bits, groupSize: weight.shape[1] })));
    }
    const packed = await loadModel(folder, { quantize: 'int4' });
    const copy = await edited(family, {});
    await saveSafetensors(packed.stateDict(), join(copy, 'model.safetensors'));
    const expected = [...(await outputsOf(unpacked, right).data())];
    for (const model of [packed, await loadModel(copy)]) await expectWithin(outputsOf(model, right), expected, 1e-4);
  });
});

test.each([
  ['roberta', {}],
  ['mpnet', {}],
  ['modernbert', {}],
  ['modernbert', { classifier_pooling: 'cls' }],
])('padding on the left does not change the logits of %s with %o', async (family, settings) => {
  const model = await loadModel(await edited(family, settings));
  const { left, right } = encoders[family];
  await expectWithin(outputsOf(model, left), [...(await outputsOf(model, right).data())], 1e-4);
});

test.each(['distilbert', 'roberta', 'mpnet', 'modernbert'])('%s ignores token types', async (family) => {
  const { right, sequence } = encoders[family];
  const batch = { ...right, token_type_ids: right.attention_mask };
  await expectWithin(outputsOf(await loadModel(await folderOf(family)), batch), sequence.logits, 1e-4);
});

test.each(['mpnet', 'modernbert'])('a gradient reaches every weight of %s', async (family) => {
  const model = await loadModel(await folderOf(family));
  const loss = () => scope(() => crossEntropy(outputsOf(model, encoders[family].right), ints([0, 1, 2])));
  const [, gradients] = model.valueAndGrad(loss);
  expect([...gradients.keys()]).toEqual([...model.parameters().keys()]);
  for (const gradient of gradients.values()) expect(await gradient.abs().max().item()).toBeLessThan(1e3);
});

test('a family can be added from the public blocks', async () => {
  const [classifier] = encoderFamily({
    name: 'CamemBERT',
    prefix: 'roberta',
    headLayers: ['pooler', 'lm_head'],
    read(config) {
      const settings = readPostNorm(config, config.count('pad_token_id', 1));
      const sequence = { dense: { name: 'classifier.dense', activation: tanh }, output: 'classifier.out_proj' };
      return { ...settings, tasks: { sequence }, build: (setup) => new PostNormEncoder(settings, setup) };
    },
  });
  registerArchitecture('camembert', classifier);
  const model = await loadModel(await edited('roberta', { model_type: 'camembert' }));
  await expectWithin(outputsOf(model, encoders.roberta.right), encoders.roberta.sequence.logits, 1e-4);
});

describe('heads', () => {
  test.each([
    [{ id2label: null }, 2, undefined],
    [{ id2label: null, num_labels: 3 }, 3, ['LABEL_0', 'LABEL_1', 'LABEL_2']],
    [{ id2label: { 2: 'c', 0: 7, 1: 'b' } }, 3, ['7', 'b', 'c']],
  ])('with %j there are %i labels', async (settings, count, labels) => {
    const loading = loadModel(await edited('bert', settings));
    if (labels) expect((await loading).labels).toEqual(labels);
    else await expect(loading).rejects.toThrow(new RegExp(`classifier.weight.*\\[${count}, 16\\]`, 's'));
  });

  test("a span's labels are its two ends", async () => {
    expect((await loadModel(fixture('tiny-bert-span'))).labels).toEqual(['start', 'end']);
  });

  test('a folder without a head is no classifier', async () => {
    const loading = loadModel(fixture('tiny-bert'), { kind: 'classifier' });
    await expect(loading).rejects.toMatchObject(refusal('FormatError', /of the kind 'encoder'/));
  });

  test("an encoder's state that was saved over a classifier's loads as an encoder, and is no classifier", async () => {
    const folder = await edited('bert', {});
    const saved = await loadModel(folder, { kind: 'encoder', quantize: 'int8' });
    await saveSafetensors(saved.stateDict(), join(folder, 'model.safetensors'));
    const { right } = encoders.bert;
    const states = [...(await outputsOf(saved, right).data())];
    await expectWithin(outputsOf(await loadModel(folder, { kind: 'encoder' }), right), states, 1e-6);
    await expectWithin(outputsOf(await loadModel(folder), right), states, 1e-6);
    await expect(loadModel(folder, { kind: 'classifier' })).rejects.toMatchObject(
      refusal('FormatError', /hold no head.*kind: 'encoder'/),
    );
  });
});

test.each([
  ['bert', { id2label: { 0: 'a', 1: 'b', 3: 'c' } }, /id2label: 2 is missing/],
  ['roberta', { pad_token_id: 63 }, /positions start after the pad id/],
  ['xlm-roberta', { is_decoder: true }, /is_decoder is true/],
  ['mpnet', { relative_attention_num_buckets: 16 }, /relative_attention_num_buckets is 16/],
  ['modernbert', { rope_scaling: { rope_type: 'linear', factor: 2 } }, /rope_scaling/],
  ['modernbert', { rope_parameters: { full_attention: { rope_type: 'yarn' } } }, /rope_type is "yarn"/],
  ['modernbert', { layer_types: ['full_attention'] }, /there are 2 layers/],
])('%s refuses %j', async (family, settings, message) => {
  await expect(loadModel(await edited(family, settings))).rejects.toMatchObject(refusal('FormatError', message));
});
