import { embed, loadModel, loadTokenizer } from '@tensorloom/models';
import { expect, test } from 'vitest';
import { editedCheckpoint, editJson, expectWithin, fixture, recorded } from './checkpoints.js';

export const SENTENCE = fixture('tiny-sentence');
export const sentence = recorded('tiny-sentence');
export const tokenizer = await loadTokenizer(SENTENCE);

/** What the tiny sentence model must give on every device. */
export function testSentences(device, cases = sentence.cases) {
  test.each(cases)(`embed on ${device.name} follows $files with $arguments`, async (each) => {
    const folder = await editedCheckpoint({}, null, SENTENCE);
    for (const [file, settings] of Object.entries(each.files)) editJson(folder, file, settings);
    const {
      prompt,
      prompt_name: promptName,
      truncate_dim: truncateDim,
      normalize_embeddings: normalize,
    } = each.arguments;
    const options = { prompt, promptName, truncateDim, normalize };
    const vectors = await embed(await loadModel(folder, { device }), tokenizer, sentence.sentences, options);
    expect(vectors.shape[0]).toBe(sentence.sentences.length);
    await expectWithin(vectors, each.vectors, 1e-4);
  });
}
