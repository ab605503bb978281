import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defaultDevice, ones, tensor } from '@tensorloom/core';
import { embed, generate, loadModel, loadTokenizer } from '@tensorloom/models';
import { beforeEach, describe, expect, test } from 'vitest';
import {
  BERT,
  bert,
  collect,
  editedCheckpoint,
  editJson,
  expectWithin,
  freshDevice,
  refusal,
  renamed,
  TINY,
} from './checkpoints.js';

beforeEach(freshDevice);

const tokenizer = await loadTokenizer(BERT);
const ints = (rows) => tensor(rows, { dtype: 'int32' });
const edited = (settings, edit) => editedCheckpoint(settings, edit, BERT);
const stage = (name, path) => ({ path, type: `sentence_transformers.models.${name}` });
const STAGES = [stage('Transformer', ''), stage('Pooling', '1_Pooling')];
const POOLING = '1_Pooling/config.json';

/** The tiny BERT with some of its files replaced. */
async function withFiles(files) {
  const folder = await edited({});
  for (const [file, content] of Object.entries(files)) writeFileSync(join(folder, file), JSON.stringify(content));
  return folder;
}

describe('BERT', () => {
  test.each(bert.variants)('honours $settings', async ({ settings, states }) => {
    await expectWithin((await loadModel(await edited(settings))).forward(ints([bert.ids[0]])), states, 5e-5);
  });

  test('reads an old checkpoint with a prefix, gamma and beta, position ids and heads', async () => {
    const old = (name) => `bert.${name}`.replace('Norm.weight', 'Norm.gamma').replace('Norm.bias', 'Norm.beta');
    const extras = ['bert.embeddings.position_ids', 'cls.predictions.bias', 'classifier.weight', 'qa_outputs.bias'];
    const edit = (weights) => new Map([...renamed(weights, old), ...extras.map((name) => [name, ones([2])])]);
    const model = await loadModel(await edited({ architectures: ['BertForMaskedLM'] }, edit));
    await expectWithin(model.forward(ints(bert.ids)), bert.states, 5e-5);
  });

  test.each([
    ['config.json', { position_embedding_type: 'relative_key' }, /position_embedding_type is "relative_key"/],
    ['config.json', { is_decoder: true }, /is_decoder is true/],
    ['config.json', { hidden_act: 'mish' }, /hidden_act is "mish"/],
    ['config.json', { num_attention_heads: 5 }, /5 heads do not divide/],
  ])('refuses %s with %o before it needs the weights', async (file, settings, message) => {
    const folder = await edited({});
    editJson(folder, file, settings);
    rmSync(join(folder, 'model.safetensors'));
    await expect(loadModel(folder)).rejects.toMatchObject(refusal('FormatError', message));
  });

  test('refuses a damaged modules.json', async () => {
    const folder = await withFiles({ 'modules.json': {} });
    await expect(loadModel(folder)).rejects.toMatchObject(refusal('FormatError', /must hold a JSON list/));
  });

  test.each([
    [POOLING, { pooling_mode: 'weightedmean' }, /pooling_mode is "weightedmean"/],
    [POOLING, { pooling_mode: ['cls', 'mean'] }, /pooling_mode is \["cls","mean"\]/],
    [POOLING, { pooling_mode_weightedmean_tokens: true }, /weightedmean_tokens is true/],
    [POOLING, { pooling_mode_cls_token: true, pooling_mode_max_tokens: true }, /only one mode/],
    ['config_sentence_transformers.json', { default_prompt_name: 'title' }, /default_prompt_name is "title"/],
    ['sentence_bert_config.json', { config_args: { hidden_act: 'relu' } }, /config_args/],
    ['modules.json', [...STAGES, stage('LayerNorm', '2_LayerNorm')], /models.LayerNorm", but the supported modules/],
    ['modules.json', [STAGES[0]], /no Pooling module/],
  ])('serves forward, but not embed, when %s is %j', async (file, content, message) => {
    const model = await loadModel(await withFiles({ [file]: content }));
    await expectWithin(model.forward(ints(bert.ids)), bert.states, 5e-5);
    await expect(embed(model, tokenizer, 'a', { pooling: 'cls' })).rejects.toMatchObject(
      refusal('FormatError', message),
    );
  });

  test('names input that it cannot take', async () => {
    const model = await loadModel(BERT);
    const ids = ints([[1, 2]]);
    expect(() => model.forward(ints([Array(25).fill(1)]))).toThrow(/25 positions do not fit .* context of 24/);
    expect(() => model.forward(ids, { attentionMask: ints([1, 1]) })).toThrow(/must be \[1, 2\] like the ids/);
    expect(() => model.forward(ids, { tokenTypeIds: [[0, 0]] })).toThrow(/tokenTypeIds must be a tensor/);
    expect(() => model.forward(ids, { attention_mask: ids })).toThrow(/unknown option/);
    await expect(model.forward(ids, { attentionMask: tensor([[0, -1e4]]) }).data()).rejects.toThrow(/ones and zeros/);
    await expect(model.forward(ids, { tokenTypeIds: ids }).data()).rejects.toThrow(/range 0 to 1/);
    await expect(collect(generate(model, [1]))).rejects.toThrow(/expected a language model/);
  });
});

describe('embed', () => {
  test.each([
    [{ pooling_mode: 'cls' }, 'cls'],
    [{ pooling_mode: 'mean_sqrt_len_tokens' }, 'mean_sqrt_len_tokens'],
    [{ pooling_mode_mean_tokens: true, pooling_mode_cls_token: false }, 'mean'],
    [{ pooling_mode_mean_tokens: false, pooling_mode_max_tokens: true }, 'max'],
  ])("follows the folder's %o and max_seq_length", async (pooling, mode) => {
    const folder = await withFiles({
      'modules.json': STAGES,
      [POOLING]: pooling,
      'sentence_bert_config.json': { max_seq_length: 16 },
      'tokenizer_config.json': { model_max_length: 1e30 },
    });
    await expectWithin(await embed(await loadModel(folder), tokenizer, bert.sentences), bert.pooled[mode], 5e-5);
  });

  test("a plain BERT's states are averaged, and options go before the folder", async () => {
    const folder = await edited({});
    rmSync(join(folder, 'modules.json'));
    await expectWithin(await embed(await loadModel(folder), tokenizer, bert.sentences), bert.pooled.mean, 5e-5);
    const options = { pooling: 'cls', normalize: false };
    await expectWithin(await embed(await loadModel(BERT), tokenizer, bert.sentences, options), bert.pooled.cls, 5e-5);
  });

  test('takes one text, or none', async () => {
    const model = await loadModel(BERT);
    const vector = await embed(model, tokenizer, bert.sentences[0]);
    expect(vector.shape).toEqual([32]);
    await expectWithin(vector, bert.vectors.slice(0, 32), 5e-5);
    expect((await embed(model, tokenizer, [])).shape).toEqual([0, 32]);
  });

  test('leaves only its result, and after an abort nothing', async () => {
    const model = await loadModel(BERT);
    const { liveTensors, liveBytes } = defaultDevice().stats();
    (await embed(model, tokenizer, bert.sentences, { batchSize: 2 })).dispose();
    const controller = new AbortController();
    const running = embed(model, tokenizer, bert.sentences, { batchSize: 2, signal: controller.signal });
    controller.abort();
    await expect(running).rejects.toMatchObject({ name: 'AbortError' });
    expect(defaultDevice().stats()).toMatchObject({ liveTensors, liveBytes });
  });

  test('rejects when float16 overflows, and leaves nothing', async () => {
    const inflate = (weights) => new Map([...weights].map(([name, weight]) => [name, weight.mul(1e4)]));
    const folder = await editedCheckpoint({}, inflate, BERT);
    const model = await loadModel(folder, {
      dtype: 'float16',
      device: await freshDevice({ task: { id: 'overflow' } }),
    });
    await expect(embed(model, tokenizer, 'a')).rejects.toMatchObject(refusal('CheckError', /NaN or infinite/));
    model.dispose();
    expect(defaultDevice().stats().liveTensors).toBe(0);
  });

  test('names what it cannot take', async () => {
    const model = await loadModel(BERT);
    await expect(embed(await loadModel(TINY), tokenizer, ['a'])).rejects.toThrow(/expected an encoder/);
    await expect(embed(model, ['a'])).rejects.toThrow(/expected a tokenizer/);
    await expect(embed(model, tokenizer, ['a', 5])).rejects.toThrow(/text 1 is 5/);
    await expect(embed(model, tokenizer, ['a'], { pooling: 'last' })).rejects.toThrow(/pooling must be one of/);
    await expect(embed(model, tokenizer, ['a'], { maxLength: 25 })).rejects.toThrow(/context of 24/);
  });
});
