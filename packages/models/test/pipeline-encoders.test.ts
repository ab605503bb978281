import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend, tensor } from '@tensorloom/core';
import { describe, expect, test } from 'vitest';
import { group } from '../dist/pipeline/entities.js';
import { BERT, bert, editedCheckpoint, editJson, fixture, recorded, refusal } from './checkpoints.js';
import { expectAsPython, open } from './pipeline.suite.js';

registerBackend(wasm({ threads: 1 }));
await init();
const [SEQUENCE, TOKEN, SPAN] = ['sequence', 'token', 'span'].map((head) => fixture(`tiny-bert-${head}`));
const LONG = 'The loom holds the warp under tension, and the weaver passes the weft through it. '.repeat(12);

describe.for(Object.entries(recorded('pipeline-tiny').calls))('%s', ([name, calls]) => {
  test.for(calls)("gives what Python's $task gives with $options", async (call) => {
    await expectAsPython(await open(call.task, fixture(name)), call, 1e-4);
  });
});

describe('text-classification', () => {
  test("nests its results as Transformers.js does, in the inputs' order whatever the batches", async () => {
    const classify = await open('sentiment-analysis', SEQUENCE);
    const texts = ['weft', LONG, 'the loom holds'];
    const alone = await Promise.all(texts.map(classify));
    const near = ({ label, score }) => ({ label, score: expect.closeTo(score, 5) });
    expect(alone.map((labels) => labels.length)).toEqual([1, 1, 1]);
    expect(await classify(texts, { batch_size: 2 })).toEqual(alone.flat().map(near));
    expect((await classify(texts, { top_k: 2 })).map(([best]) => best)).toEqual(alone.flat().map(near));
    expect(await classify('weft', { top_k: 99 })).toHaveLength(3);
    expect(await classify([])).toEqual([]);
    expect(await classify({ text: 'weft', text_pair: '', id: 3 })).toEqual(alone[0]);
  });

  test.for([
    ['multi_label_classification', 'sigmoid'],
    ['regression', 'none'],
  ])('%s is scored by %s', async ([problem_type, function_to_apply]) => {
    const classify = await open('text-classification', await editedCheckpoint({ problem_type }, undefined, SEQUENCE));
    const plain = await open('text-classification', SEQUENCE);
    expect(await classify('weft', { top_k: null })).toEqual(await plain('weft', { top_k: null, function_to_apply }));
  });

  test('a misspelt pair is refused, and so are results that are not finite', async () => {
    const classify = await open('text-classification', SEQUENCE);
    const misspelt = classify(['a', { text: 'a', textPair: 'b' }]);
    await expect(misspelt).rejects.toMatchObject(refusal('ArgumentError', /input 1 .*text_pair/));
    classify.model
      .parameters()
      .get('classifier.bias')
      .assign(tensor([0, Number.NaN, 0]));
    await expect(classify('weft')).rejects.toMatchObject(refusal('CheckError', /NaN or infinite/));
  });
});

describe('token-classification', () => {
  test.for([undefined, 0, 7])(
    'with a stride of %s, each token of a long text comes once, at its place',
    async (stride) => {
      const tag = await open('ner', TOKEN);
      const text = `🧵 ${LONG}`;
      const tokens = await tag(text, { ignore_labels: [], stride });
      const [offsets] = tag.tokenizer.encodeBatch([text], { offsets: true }).offsets;
      expect(offsets.length).toBeGreaterThan(3 * tag.model.contextLength);
      expect(tokens.map(({ index, start, end }) => [index, start, end])).toEqual(
        offsets.map((span, index) => [index, ...span]).slice(1, -1),
      );
      expect(tokens[0].word).toBe('🧵');
    },
  );

  test('a token that two windows share is scored by the one that has more around it', async () => {
    const tag = await open('ner', TOKEN);
    // A window holds 62 of these words, so the two share those from 42 to 61.
    const words = Array.from({ length: 104 }, (_, i) => ['the', 'a', ','][(i * i + (i >> 2)) % 3]);
    const scoresOf = async (list, stride) =>
      (await tag(list.join(' '), { ignore_labels: [], stride })).map(({ score }) => score);
    const [first, second] = [await scoresOf(words.slice(0, 62)), await scoresOf(words.slice(42))];
    const expected = [...first.slice(0, 52), ...second.slice(10)];
    expect(await scoresOf(words, 20)).toEqual(expected.map((score) => expect.closeTo(score, 5)));
  });

  test.for([
    ['B-A I-A B-A I-B O O I-A', 'A:2 A:1 B:1 O:2 A:1'],
    ['B-A E-A I-A S-A I-A', 'A:2 A:1 A:1 A:1'],
    ['B-A L-A U-A U-A', 'A:2 A:1 A:1'],
    ['WORK-OF-ART WORK-OF-ART B-WORK-OF-ART', 'WORK-OF-ART:2 WORK-OF-ART:1'],
  ])('%s is grouped as %s', ([labels, expected]) => {
    const groups = group(labels.split(' ').map((label) => ({ label, score: 1, tokens: [{}] })));
    expect(groups.map(({ label, tokens }) => `${label}:${tokens.length}`).join(' ')).toBe(expected);
  });
});

describe('question-answering', () => {
  test('takes lists, and gives distinct answers that are slices of the context', async () => {
    const answer = await open('question-answering', SPAN);
    const context = `🧵 ${LONG}`;
    const [first, second] = await answer(['What holds?', 'Who?'], context, { top_k: 40 });
    expect(new Set(first.map(({ start, end }) => `${start} ${end}`)).size).toBe(40);
    for (const { answer: text, start, end } of first) expect(context.slice(start, end)).toBe(text);
    const [best] = await answer(['Who?', 'What?'], [context, 'weft']);
    expect(best).toEqual({ ...second[0], score: expect.closeTo(second[0].score, 6) });
    expect(await answer('Who?', '')).toEqual({ answer: '', score: 1, start: 0, end: 0 });
  });

  test('refuses lists that do not match, and a question that leaves no room', async () => {
    const answer = await open('question-answering', SPAN);
    await expect(answer(['a'], ['a', 'b'])).rejects.toMatchObject(refusal('ArgumentError', /2 contexts/));
    await expect(answer('a')).rejects.toMatchObject(refusal('ArgumentError', /context.*undefined/));
    await expect(answer(LONG, 'weft')).rejects.toMatchObject(refusal('LimitError', /question has \d+ tokens/));
  });
});

describe('feature-extraction', () => {
  test("gives sentence-transformers' vectors, read as a Tensor of Transformers.js is", async () => {
    const extract = await open('feature-extraction', BERT);
    const output = await extract(bert.sentences, { pooling: 'mean', normalize: true });
    expect(output).toMatchObject({ type: 'float32', dims: [bert.sentences.length, 32], size: bert.vectors.length });
    expect([...output.data]).toEqual(bert.vectors.map((value) => expect.closeTo(value, 4)));
    expect(output.tolist().flat()).toEqual([...output.data]);
    expect([...output[1]]).toEqual(output.tolist()[1]);
    expect(output[1].data).toEqual(output.data.slice(32, 64));
    expect([...output].map(({ dims }) => dims)).toEqual(bert.sentences.map(() => [32]));
    expect((await extract('weft', { pooling: 'mean' })).dims).toEqual([1, 32]);
  });

  test("without pooling it gives each token's state, from which the poolings follow", async () => {
    // The shorter limit of sentence-transformers does not count here.
    const folder = await editedCheckpoint({}, undefined, BERT);
    editJson(folder, 'sentence_bert_config.json', { max_seq_length: 8 });
    const extract = await open('feature-extraction', folder);
    const texts = ['the', LONG];
    const lengths = [3, extract.tokenizer.maxLength];
    const states = (await extract(texts)).tolist();
    expect(states[0].slice(lengths[0]).flat()).toEqual(Array(32 * (lengths[1] - lengths[0])).fill(0));
    const near = (rows) => rows.map((row) => row.map((value) => expect.closeTo(value, 4)));
    const pooled = async (pooling) => (await extract(texts, { pooling })).tolist();
    expect(await pooled('first_token')).toEqual(near(states.map(([first]) => first)));
    expect(await pooled('eos')).toEqual(near(states.map((row, index) => row[lengths[index] - 1])));
    expect(Math.hypot(...(await extract('the', { normalize: true }))[0][1].data)).toBeCloseTo(1, 5);
  });

  test('quantize keeps the signs, the first in the highest bit', async () => {
    const extract = await open('feature-extraction', BERT);
    const bits = Array.from((await extract('weft', { pooling: 'mean' })).data, (value) => Number(value > 0)).join('');
    const bytes = bits.match(/.{8}/g).map((byte) => Number.parseInt(byte, 2));
    const packed = async (precision) =>
      (await extract('weft', { pooling: 'mean', quantize: true, precision })).tolist();
    expect(await packed('ubinary')).toEqual([bytes]);
    expect(await packed()).toEqual([bytes.map((byte) => byte - 128)]);
  });
});
