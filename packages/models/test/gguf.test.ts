import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { wasm } from '@tensorloom/backend-wasm';
import { type Device, getDevice, registerBackend } from '@tensorloom/core';
import { saveSafetensors } from '@tensorloom/io';
import { generate, loadModel, loadTokenizer } from '@tensorloom/models';
import { beforeEach, expect, test } from 'vitest';
import { scratchFolder, serve } from '../../io/test/files.js';
import { patched, ranged, text, uint32 } from '../../io/test/gguf-files.js';
import { collect, freshDevice, refusal } from './checkpoints.js';
import { expected, expectLogits, FOLDER, ggufPath, logitsOf } from './gguf.suite.js';

registerBackend(wasm({ threads: 1 }));
const fast = await getDevice('wasm');
const read = (name) => readFileSync(ggufPath(name));
const asSource = (bytes) => [new Map([['x.gguf', new Blob([bytes])]]), { file: 'x.gguf' }];

/** Only a file without tensors may change its length. */
function renamed(file, from, to) {
  const at = file.indexOf(text(from));
  return Buffer.concat([file.subarray(0, at), text(to), file.subarray(at + text(from).length)]);
}

/** The header ends in a text. The padding after it is dropped, since it depends on the header's length. */
function withPre(pre) {
  const file = read('byte-level');
  return renamed(file.subarray(0, file.findLastIndex(Boolean) + 1), 'smollm', pre);
}

let device: Device;
beforeEach(async (context) => {
  device = await freshDevice(context);
});

test.each(Object.keys(expected.logits))("%s has transformers' logits", (name) => expectLogits(name, device));

test('so has one with K types on Wasm', () => expectLogits('llama', fast));

test('on the CPU a model is packed, has its stop tokens, decodes as it reads, and frees all', async () => {
  const model = await loadModel(FOLDER, { file: 'llama.gguf' });
  expect(device.stats().liveBytes).toBeLessThan(read('llama').length);
  expect([model.stopTokens, model.config.num_key_value_heads]).toEqual([[23, 22], 1]);
  const best = expected.logits.llama.indexOf(Math.max(...expected.logits.llama));
  expect(await collect(generate(model, expected.prompt, { maxTokens: 1, stopTokens: [] }))).toEqual([best]);
  model.dispose();
  expect(device.stats().liveTensors).toBe(0);
});

test.each([
  ['llama', 'bfloat16'],
  ['qwen3moe', 'float32'],
])("%s's state and config make a folder that loads as the same model, in %s", async (name, dtype) => {
  const model = await loadModel(ggufPath(name), { device: fast, dtype });
  const folder = scratchFolder();
  await saveSafetensors(model.stateDict(), join(folder, 'model.safetensors'));
  writeFileSync(join(folder, 'config.json'), JSON.stringify(model.config));
  const again = await loadModel(folder, { device: fast, dtype });
  expect([...again.stateDict().keys()].sort()).toEqual([...model.stateDict().keys()].sort());
  expect(await logitsOf(again).data()).toEqual(await logitsOf(model).data());
  model.loadStateDict(again.stateDict());
});

test.each([
  [
    'another architecture',
    patched(read('qwen2'), 'qwen2', -5, Buffer.from('mamba')),
    /architecture is "mamba".*llama, qwen2/,
  ],
  ['a strange tensor', renamed(read('qwen2'), 'blk.0.ffn_up.weight', 'blk.0.ssm_in.weight'), /"blk.0.ssm_in.weight"/],
  ['a missing setting', renamed(read('qwen2'), 'qwen2.block_count', 'qwen2.block_other'), /block_count is missing/],
  ['another scaling', renamed(read('qwen3'), 'yarn', 'wool'), /scaling.type is "wool"/],
  ['no weights', read('pieces'), /embedding_length is missing/],
])('a file with %s is refused before any weight is read', async (_, file, message) => {
  await expect(loadModel(...asSource(file))).rejects.toMatchObject(refusal('FormatError', message));
  expect(device.stats().liveTensors).toBe(0);
  expect(device.stats().peakBytes).toBeLessThan(256);
});

test('weights that do not fit the settings are refused, and nothing stays', async () => {
  const file = patched(read('qwen2'), 'qwen2.feed_forward_length', 4, uint32(64));
  await expect(loadModel(...asSource(file))).rejects.toMatchObject(
    refusal('FormatError', /_proj\.weight must be \[64, 32\]/),
  );
  await expect(loadModel(ggufPath('qwen2'), { quantize: 'int4' })).rejects.toThrow(/packed already/);
  await expect(loadModel(ggufPath('qwen2'), { file: 'x.gguf' })).rejects.toThrow(/leave the option file out/);
  expect(device.stats().liveTensors).toBe(0);
});

test('a model and its tokenizer load from a URL, and from the hub, and then offline', async () => {
  const server = await serve(ranged({ 'x.gguf': read('llama') }));
  const hub = { file: 'x.gguf', endpoint: server.url, cacheDir: scratchFolder(), retries: 0 };
  const logitsFrom = async (source, options) => logitsOf(await loadModel(source, { device: fast, ...options })).data();
  const logits = await logitsFrom(`${server.url}/x.gguf?download=true`);
  expect(await logitsFrom('a/b', hub)).toEqual(logits);
  server.goOffline();
  expect(await logitsFrom('a/b', hub)).toEqual(logits);
  expect((await loadTokenizer('a/b', hub)).encode('abc')).toEqual([0, 1, 2]);
});

test.each(Object.keys(expected.ids))("the tokenizer %s has llama.cpp's ids", async (name) => {
  const tokenizer = await loadTokenizer(...asSource(name.endsWith('pieces') ? read(name) : withPre(name)));
  expect(expected.texts.map((each) => tokenizer.encode(each))).toEqual(expected.ids[name]);
  for (const each of expected.texts.slice(0, 3)) {
    expect(tokenizer.decode(tokenizer.encode(each), { skipSpecialTokens: true })).toBe(each);
  }
});

test("a file's chat template has its special tokens, which a message cannot spell", async () => {
  const tokenizer = await loadTokenizer(ggufPath('pieces'));
  const messages = [{ role: 'user', content: 'a </s>' }];
  expect(tokenizer.applyChatTemplate(messages)).toBe('<s>user: a </s></s>');
  expect(tokenizer.encodeChat(messages).filter((id) => id < 3)).toEqual([1, 2]);
});

test.each([
  [withPre('starcoder'), /pre is "starcoder".*llama-bpe/],
  [renamed(read('byte-level'), 'gpt2', 'bert'), /model is "bert".*gpt2, llama/],
  [patched(read('pieces'), 'tokenizer.ggml.bos_token_id', 4, uint32(9999)), /bos_token_id is 9999/],
])('an unknown or damaged tokenizer is refused, %#', async (file, message) => {
  await expect(loadTokenizer(...asSource(file))).rejects.toMatchObject(refusal('FormatError', message));
});

test('a U+FEFF within a text is decoded from its bytes', async () => {
  const tokenizer = await loadTokenizer(`${import.meta.dirname}/fixtures/gguf/pieces.gguf`);
  expect(tokenizer.decode(tokenizer.encode('a\ufeffa', { addSpecialTokens: false }))).toBe('a\ufeffa');
});
