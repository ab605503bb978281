import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { concat, defaultDevice, tensor } from '@tensorloom/core';
import { saveSafetensors } from '@tensorloom/io';
import { embed, loadModel } from '@tensorloom/models';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { editedCheckpoint, editJson, expectWithin, fixture, freshDevice, refusal } from './checkpoints.js';
import { SENTENCE, sentence, testSentences, tokenizer } from './sentences.suite.js';

testSentences(await freshDevice({ task: { id: 'cpu' } }));

beforeEach(freshDevice);

const { sentences, cases, crossEncoderFiles, meanOfClassifier } = sentence;
const CLASSIFIER = fixture('tiny-bert-sequence');
const copy = () => editedCheckpoint({}, null, SENTENCE);

describe('Dense modules', () => {
  test("are part of the model's state, stay in floats, and are freed with it", async () => {
    const model = await loadModel(SENTENCE, { quantize: 'int8', dtype: 'float16' });
    const names = [...model.stateDict().keys()].filter((name) => name.includes('Dense'));
    expect(names).toEqual([
      '2_Dense.linear.weight',
      '2_Dense.linear.bias',
      '2_Dense.residual.weight',
      '3_Dense.linear.weight',
    ]);
    const [vectors, none] = [await embed(model, tokenizer, sentences), await embed(model, tokenizer, [])];
    expect([vectors.dtype, none.shape]).toEqual(['float32', [0, 8]]);
    await expectWithin(vectors, cases[0].vectors, 0.02);
    for (const each of [vectors, none, model]) each.dispose();
    expect(defaultDevice().stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
  });

  test('come back as they were saved', async () => {
    const [model, folder] = [await loadModel(SENTENCE), await copy()];
    const weight = model.stateDict().get('3_Dense.linear.weight');
    weight.assign(weight.neg());
    await saveSafetensors(model.stateDict(), join(folder, 'model.safetensors'));
    const negated = cases[0].vectors.map((value) => -value);
    await expectWithin(await embed(await loadModel(folder), tokenizer, sentences), negated, 1e-4);
  });

  test('that do not fit their config leave nothing', async () => {
    const folder = await copy();
    editJson(folder, '3_Dense/config.json', { out_features: 9 });
    await expect(loadModel(folder)).rejects.toMatchObject(refusal('FormatError', /3_Dense.linear.weight/));
    expect(defaultDevice().stats().liveTensors).toBe(0);
  });

  test.each([
    [(folder) => rmSync(join(folder, '3_Dense/model.safetensors')), /has no 3_Dense\/model.safetensors/],
    [(folder) => rmSync(join(folder, '2_Dense'), { recursive: true }), /"2_Dense", but that folder has no config/],
    [(folder) => editJson(folder, '2_Dense/config.json', { activation_function: 'my.Own' }), /"my.Own"/],
    [(folder) => editJson(folder, '2_Dense/config.json', { module_input_name: 'token_embeddings' }), /token_emb/],
  ])('that cannot be run stop embed, but not forward: %#', async (damage, message) => {
    const folder = await copy();
    damage(folder);
    const model = await loadModel(folder);
    expect(model.forward(tensor([[2, 3]], { dtype: 'int32' })).shape).toEqual([1, 2, 16]);
    await expect(embed(model, tokenizer, 'a')).rejects.toMatchObject(refusal('FormatError', message));
  });
});

describe('a model that was not published for embedding', () => {
  async function crossEncoder() {
    const folder = await editedCheckpoint({}, null, CLASSIFIER);
    for (const [file, json] of Object.entries(crossEncoderFiles))
      writeFileSync(join(folder, file), JSON.stringify(json));
    return folder;
  }
  const maskedLm = () => editedCheckpoint({ architectures: ['BertForMaskedLM'] }, null, CLASSIFIER);

  test.each([
    ['BertForSequenceClassification', () => CLASSIFIER, undefined],
    ['BertForSequenceClassification', () => CLASSIFIER, 'encoder'],
    ['BertForSequenceClassification', crossEncoder, 'classifier'],
    ['CrossEncoder', crossEncoder, 'encoder'],
    ['BertForMaskedLM', maskedLm, undefined],
  ])('needs pooling: %s, %#', async (name, folder, kind) => {
    const model = await loadModel(await folder(), { kind });
    const message = new RegExp(`published as a ${name}, not for embedding.*pass pooling`);
    await expect(embed(model, tokenizer, sentences)).rejects.toMatchObject(refusal('ArgumentError', message));
    await expectWithin(await embed(model, tokenizer, sentences, { pooling: 'mean' }), meanOfClassifier, 1e-4);
  });
});

test.each([
  [{ promptName: 'toString' }, /no prompt named "toString". It has query, document/],
  [{ prompt: '', promptName: 'query' }, /not both/],
  [{ prompt: 5 }, /prompt must be a string/],
  [{ truncateDim: 0 }, /truncateDim must be a whole number/],
])('embed refuses %o', async (options, message) => {
  await expect(embed(await loadModel(SENTENCE), tokenizer, 'a', options)).rejects.toMatchObject(
    refusal('ArgumentError', message),
  );
});

test('embed reports each batch once it is done', async () => {
  const onProgress = vi.fn();
  await embed(await loadModel(SENTENCE), tokenizer, ['a', 'b', 'c', 'd', 'e'], { batchSize: 2, onProgress });
  expect(onProgress.mock.calls.flat()).toEqual([2, 4, 5].map((done) => ({ done, total: 5 })));
});

test('texts of many lengths keep their order, and on a CPU little is padding', async () => {
  const model = await loadModel(SENTENCE);
  const options = { prompt: '', maxLength: 64 };
  const texts = Array.from({ length: 24 }, (_, i) => (i % 2 ? 'a ' : 'tension ').repeat((i * 17) % 50));
  const alone = [];
  for (const text of texts) alone.push(await embed(model, tokenizer, text, options));
  const expected = [...(await concat(alone).data())];
  await expectWithin(await embed(model, tokenizer, texts, { ...options, batchSize: 2 }), expected, 1e-5);

  const forward = vi.spyOn(model, 'forward');
  let columns = 0;
  forward.mockImplementation((ids, ...rest) => {
    columns += ids.size;
    return Object.getPrototypeOf(model).forward.call(model, ids, ...rest);
  });
  await expectWithin(await embed(model, tokenizer, texts, options), expected, 1e-5);
  expect(columns).toBeLessThan(1.25 * texts.flatMap((text) => tokenizer.encode(text)).length);
});
