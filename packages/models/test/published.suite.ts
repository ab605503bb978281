import { scope, tensor } from '@tensorloom/core';
import { DownloadError } from '@tensorloom/io';
import { generate, loadModel, loadTokenizer } from '@tensorloom/models';
import { expect, onTestFinished, test } from 'vitest';
import { collect, expectWithin, published } from './checkpoints.js';

const HUB_ID = 'openai-community/gpt2';
// The first run downloads 548 MB.
const TIMEOUT = 20 * 60_000;

/** Skips the test if the hub cannot be reached at all. Any answer from it that is not the file is a failure. */
async function fromHub(loading, context) {
  try {
    return await loading;
  } catch (error) {
    if (!(error instanceof DownloadError) || error.status !== undefined) throw error;
    process.stderr.write(`\n*** SKIPPED "${context.task.name}": THE HUB DOES NOT ANSWER ***\n${error.message}\n\n`);
    return context.skip('the hub does not answer');
  }
}

export function testPublishedTokenizer() {
  test(`${HUB_ID} tokenizes as transformers does`, { timeout: TIMEOUT }, async (context) => {
    const tokenizer = await fromHub(loadTokenizer(HUB_ID), context);
    for (const { text, ids } of [...published.encodings, { text: published.text, ids: published.prompt }]) {
      expect(tokenizer.encode(text)).toEqual(ids);
      expect(tokenizer.decode(ids)).toBe(text);
    }
    expect(tokenizer.decode(published.greedy)).toBe(published.continuation);
  });
}

export function testPublishedGpt2(device) {
  test(`${HUB_ID} on ${device.name} gives PyTorch's tokens and logits`, { timeout: TIMEOUT }, async (context) => {
    const model = await fromHub(loadModel(HUB_ID, { device }), context);
    onTestFinished(() => {
      model.dispose();
      device.trim();
    });
    const { prompt, greedy, columns } = published;
    expect(await collect(generate(model, prompt, { maxTokens: 20, temperature: 0 }))).toEqual(greedy);

    const ids = (values) => tensor(values, { dtype: 'int32', device });
    const logits = scope(() => model.forward(ids([[...prompt, ...greedy.slice(0, -1)]])).take(ids(columns), -1));
    const error = await expectWithin(logits, published.logits, 1e-2);
    await context.annotate(`largest error in the logits: ${error.toExponential(1)}`);
  });
}
