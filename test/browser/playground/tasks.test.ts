import { pipeline } from '@tensorloom/models';
import { beforeEach, expect, test } from 'vitest';
import { BERT, fixture, freshDevice, TINY } from '../../../packages/models/test/checkpoints.js';
import { filesOf, serveHub } from './hub.js';
import { describePlayground, MARKUP } from './visit.js';

beforeEach(freshDevice);

const TEXT = `The loom holds the warp under tension ${MARKUP}`;
const PICTURES = ['rgb-8.png', 'turned-2.png'].map((name) => fixture(`images/${name}`));
const dot = (a, b) => a.reduce((total, value, index) => total + value * b[index], 0);
const percent = (score) => `${(100 * score).toFixed(1)}%`;

/** For each task, its model, what is typed, and what the result must read, by the library's own call. */
const CASES = {
  'text-classification': {
    folder: fixture('tiny-bert-sequence'),
    fields: { Text: TEXT },
    expected: async (call) => (await call(TEXT, { top_k: 5 })).map(({ label, score }) => label + percent(score)),
  },
  'zero-shot-classification': {
    folder: fixture('tiny-bert-sequence'),
    fields: { Text: TEXT, 'Labels, one on each line': ' warp\n\nweft\n' },
    async expected(call) {
      const { labels, scores } = await call(TEXT, ['warp', 'weft']);
      return labels.map((label, index) => label + percent(scores[index]));
    },
  },
  'token-classification': {
    folder: fixture('tiny-bert-token'),
    fields: { Text: TEXT },
    expected: async (call) =>
      (await call(TEXT, { aggregation_strategy: 'first' })).map(
        ({ start, end, entity_group }) => TEXT.slice(start, end) + entity_group,
      ),
  },
  'question-answering': {
    folder: fixture('tiny-bert-span'),
    fields: { Question: 'What holds the warp?', Text: TEXT },
    expected: (call) => call('What holds the warp?', TEXT).then(({ answer, score }) => [answer + percent(score)]),
  },
  'feature-extraction': {
    folder: BERT,
    fields: { 'Sentences, one on each line': 'The loom\nThe weft' },
    async expected(call) {
      const [a, b] = (await call(['The loom', 'The weft'], { pooling: 'mean', normalize: true })).tolist();
      return [`The weft${dot(a, b).toFixed(3)}`];
    },
  },
  'text-generation': {
    folder: TINY,
    fields: { Text: 'The' },
    expected: async (call) => [(await call('The', { max_new_tokens: 40 }))[0].generated_text],
  },
  'text2text-generation': {
    folder: fixture('tiny-t5'),
    fields: { 'Instruction and text': 'The loom' },
    expected: async (call) => [(await call('The loom'))[0].generated_text],
  },
  'automatic-speech-recognition': {
    folder: fixture('tiny-whisper'),
    files: { Recording: fixture('weaver.wav') },
    expected: async (call) => [(await call(fixture('weaver.wav'))).text.trim()],
  },
  'image-classification': {
    folder: fixture('tiny-vit'),
    files: { Picture: PICTURES[0] },
    expected: async (call) => (await call(PICTURES[0])).map(({ label, score }) => label + percent(score)),
  },
  'image-feature-extraction': {
    folder: fixture('tiny-resnet'),
    files: { 'Two or more pictures': PICTURES },
    async expected(call) {
      const [a, b] = (await call(PICTURES, { pool: true })).tolist().map((vector) => vector.flat(2));
      return [`turned-2.png${(dot(a, b) / Math.hypot(...a) / Math.hypot(...b)).toFixed(3)}`];
    },
  },
};

describePlayground((visit) => {
  const resultOf = ({ view }) => view.locator('.result :is(li, mark, .text:not(:has(mark)))').allTextContents();

  test("every task shows what the library's pipeline gives", { timeout: 600_000 }, async () => {
    const visitor = await visit('tasks');
    const offered = await visitor.field('Task').evaluate(({ options }) => [...options].map(({ value }) => value));
    expect(offered).toEqual(Object.keys(CASES));
    for (const [task, { folder, fields = {}, files = {}, expected }] of Object.entries(CASES)) {
      await visitor.field('Task').selectOption(task);
      expect(await visitor.loadedModel()).toBe('No model is loaded.');
      expect(await visitor.dropModel(folder), task).toBe('');
      await visitor.fill(fields);
      for (const [label, paths] of Object.entries(files)) await visitor.field(label).setInputFiles(paths);
      expect(await visitor.run('Run'), task).toMatch(/^[\d.]+ s on Wasm/);
      const lines = await expected(await pipeline(task, folder));
      expect(lines.join(''), task).not.toBe('');
      expect(await resultOf(visitor), task).toEqual(lines);
    }
    expect(await visitor.page.locator('#made').count()).toBe(0);
    expect(visitor.complaints).toEqual([]);
  });

  test('takes a dropped picture for the input, and not for a model', async () => {
    const visitor = await visit('tasks');
    const { folder, expected } = CASES['image-classification'];
    await visitor.field('Task').selectOption('image-classification');
    await visitor.dropModel(folder);
    await visitor.drop(PICTURES[0]);
    await visitor.view.getByRole('img', { name: 'rgb-8.png' }).waitFor();
    expect(await resultOf(visitor)).toEqual(await expected(await pipeline('image-classification', folder)));
  });

  test('loads from the hub, keeps its result after a model that does not suit, and its text after a reload', async () => {
    const visitor = await visit('tasks');
    const { folder, fields } = CASES['question-answering'];
    const hub = await serveHub({ 'test/span': filesOf(folder), 'test/bert': filesOf(BERT) });
    await visitor.field('Task').selectOption('question-answering');
    await visitor.useHub(hub, 'test/span');
    await visitor.fill(fields);
    await visitor.run('Run');
    const result = await resultOf(visitor);
    expect(result).toHaveLength(1);
    await visitor.fill({ 'Model on the hub': 'test/bert' });
    expect(await visitor.run('Run')).toContain('It suits feature-extraction');
    expect(await resultOf(visitor)).toEqual(result);

    await visitor.page.reload();
    await visitor.press('test/span');
    await visitor.run('Run');
    expect(await resultOf(visitor)).toEqual(result);
  });
});
