import { cpSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { generate, loadModel, loadTokenizer } from '@tensorloom/models';
import { beforeEach, expect, test } from 'vitest';
import { scratchFolder } from '../../io/test/files.js';
import { serveUploads } from '../../io/test/hub.js';
import { collect, freshDevice, LLAMA, llama, TINY, tiny } from './checkpoints.js';

beforeEach(freshDevice);

const filesOf = (folder) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));

async function setUp() {
  const hub = await serveUploads({ 1: filesOf(LLAMA), 2: filesOf(TINY) });
  const options = { endpoint: hub.url, cacheDir: scratchFolder(), token: '', retries: 0 };
  return { hub, options };
}

async function expectPair([model, tokenizer], { prompt, greedy, encodings }) {
  expect(await collect(generate(model, prompt, { maxTokens: 3 }))).toEqual(greedy.slice(0, 3));
  expect(tokenizer.encode(encodings[0].text)).toEqual(encodings[0].ids);
}

test('a model and its tokenizer are of one commit, though an upload comes between them', async () => {
  const { hub, options } = await setUp();
  const tokenizer = await loadTokenizer('owner/model', options);
  hub.head = 2;
  await expectPair([await loadModel('owner/model', options), tokenizer], llama);
});

test.each([
  [1, llama],
  [2, tiny],
])('a cache of version 0.1 that lacks a shard gives upload %i, if the hub has that', async (head, expected) => {
  const { hub, options } = await setUp();
  const folder = join(options.cacheDir, 'owner--model/main');
  cpSync(LLAMA, folder, { recursive: true });
  rmSync(join(folder, 'model-00003-of-00003.safetensors'));
  hub.head = head;
  const load = async () => [await loadModel('owner/model', options), await loadTokenizer('owner/model', options)];
  await expectPair(await load(), expected);
  hub.goOffline();
  await expectPair(await load(), expected);
});
