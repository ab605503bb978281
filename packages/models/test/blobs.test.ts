import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { tensor } from '@tensorloom/core';
import { loadModel, loadTokenizer } from '@tensorloom/models';
import { beforeEach, expect, test } from 'vitest';
import { expectWithin, freshDevice, LLAMA, llama, refusal } from './checkpoints.js';

beforeEach(freshDevice);

const blobs = () => new Map(readdirSync(LLAMA).map((name) => [name, new Blob([readFileSync(join(LLAMA, name))])]));

test('a Map of Blobs is a folder', async () => {
  const [model, tokenizer] = [await loadModel(blobs()), await loadTokenizer(blobs())];
  const logits = model.forward(tensor([llama.prompt], { dtype: 'int32' }), { lastOnly: true });
  await expectWithin(logits, llama.lastLogits, 1e-4);
  const { messages } = llama.chats[0];
  expect(tokenizer.encodeChat(messages)).toEqual((await loadTokenizer(LLAMA)).encodeChat(messages));
});

test.each(['config.json', 'model-00002-of-00003.safetensors'])('one that lacks %s says so', async (name) => {
  const files = blobs();
  files.delete(name);
  await expect(loadModel(files)).rejects.toMatchObject(refusal('FileError', `the given folder has no ${name}`));
});

test('one that holds something else is refused', async () => {
  const files = blobs().set('config.json', '{}');
  await expect(loadModel(files)).rejects.toMatchObject(refusal('ArgumentError', /config.json.* must be a Blob/));
});
