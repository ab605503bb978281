import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defaultDevice, tensor } from '@tensorloom/core';
import { loadAudio, loadModel, loadTokenizer } from '@tensorloom/models';
import fc from 'fast-check';
import { beforeEach, describe, expect, test } from 'vitest';
import { damagedBytes, damagedJson, fuzz } from '../../io/test/damage.js';
import { BERT, editedCheckpoint, editJson, freshDevice, LLAMA, llama, refusal, TINY } from './checkpoints.js';
import { chunk, formatChunk, readJson, riff, TINY_WHISPER } from './speech.js';

beforeEach(freshDevice);

const FOLDERS = { 'GPT-2': TINY, Llama: LLAMA, BERT, Whisper: TINY_WHISPER };
const TEXT = 'The loom, é 🧵\n';
const copyOf = (family) => editedCheckpoint({}, null, FOLDERS[family]);

describe.each(Object.keys(FOLDERS))("%s's folder", (family) => {
  async function resultsOf(folder) {
    const [model, tokenizer] = [await loadModel(folder), await loadTokenizer(folder)];
    const ids = tokenizer.encode(TEXT);
    const output = family !== 'Whisper' && (await model.forward(tensor([ids.slice(0, 3)], { dtype: 'int32' })).data());
    const { stopTokens, sentenceSettings, specialTokens, melSettings } = model;
    const chat = family === 'Llama' && tokenizer.applyChatTemplate(llama.chats[0].messages);
    return { ids, output, stopTokens, sentenceSettings, specialTokens, melSettings, chat };
  }

  test('gives the same with byte-order marks and CRLF in all its text, in UTF-8 and UTF-16', async () => {
    const [clean, folder] = [await resultsOf(FOLDERS[family]), await copyOf(family)];
    for (const encoding of ['utf8', 'utf16le']) {
      for (const file of readdirSync(folder, { recursive: true }).filter((name) => /\.(json|jinja)$/.test(name))) {
        const text = readFileSync(join(FOLDERS[family], file), 'utf8');
        writeFileSync(join(folder, file), `\ufeff${text.replaceAll('\n', '\r\n')}`, encoding);
      }
      expect(await resultsOf(folder)).toEqual(clean);
    }
  });
});

/** Has `read` try a folder whose `file` is damaged in many ways. */
async function fuzzFile(family, file, runs, read, errors) {
  const folder = await copyOf(family);
  const path = join(folder, file);
  const texts = file.endsWith('.json') ? damagedJson(readJson(path)) : damagedBytes(readFileSync(path));
  const readWith = (text) => {
    writeFileSync(path, text);
    return read(folder);
  };
  await fuzz(texts, runs, readWith, errors);
}

test.each([
  ['GPT-2', 'config.json'],
  ['Llama', 'config.json'],
  ['BERT', 'config.json'],
  ['BERT', 'modules.json'],
  ['BERT', '1_Pooling/config.json'],
  ['Whisper', 'config.json'],
  ['Whisper', 'generation_config.json'],
  ['Whisper', 'preprocessor_config.json'],
])("%s's %s, damaged, gives a model or an error about the file, and leaks nothing", async (family, file) => {
  const load = async (folder) => (await loadModel(folder)).dispose();
  await fuzzFile(family, file, 30, load, ['FormatError', 'FileError']);
  expect(defaultDevice().stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
});

test.each([
  ['GPT-2', 'tokenizer.json'],
  ['Llama', 'tokenizer.json'],
  ['BERT', 'tokenizer.json'],
  ['BERT', 'tokenizer_config.json'],
])("%s's %s, damaged, gives ids and text or a FormatError", async (family, file) => {
  await fuzzFile(family, file, 60, async (folder) => {
    const { encode, decode } = await loadTokenizer(folder);
    const ids = encode(TEXT, { maxLength: 5 });
    expect(ids.every(Number.isInteger)).toBe(true);
    expect(decode(ids)).toBeTypeOf('string');
  });
});

test('a damaged chat template gives text or an error that names it', async () => {
  const chat = async (folder) => (await loadTokenizer(folder)).encodeChat(llama.chats[0].messages);
  await fuzzFile('Llama', 'chat_template.jinja', 60, chat, ['FormatError', 'ArgumentError']);
});

test('a damaged WAV file gives finite samples or a FormatError', async () => {
  const formats = [{ bits: 8 }, { bits: 24, channels: 2, extensible: true }, { tag: 3, bits: 32 }];
  const files = formats.map((format) =>
    riff(
      chunk('ds64', new Uint8Array(24)),
      formatChunk(format),
      chunk('LIST', [1, 2, 3]),
      chunk('data', new Uint8Array(24)),
    ),
  );
  await fuzz(fc.oneof(...files.map(damagedBytes)), 3000, async (file) => {
    expect((await loadAudio(file)).samples.every(Number.isFinite)).toBe(true);
  });
});

test('a token without an id is a FormatError', async () => {
  const folder = await copyOf('BERT');
  const { model } = readJson(join(folder, 'tokenizer.json'));
  editJson(folder, 'tokenizer.json', { model: { ...model, unk_token: '[ABSENT]' } });
  editJson(folder, 'tokenizer_config.json', { tokenizer_class: 'PreTrainedTokenizerFast' });
  const { encode } = await loadTokenizer(folder);
  expect(() => encode('🧵')).toThrow(expect.objectContaining(refusal('FormatError', /no id for the token/)));
});

test('modules.json cannot lead outside the folder', async () => {
  const folder = await copyOf('BERT');
  const path = join(folder, 'modules.json');
  writeFileSync(path, readFileSync(path, 'utf8').replace('1_Pooling', '../1_Pooling'));
  await expect(loadModel(folder)).rejects.toMatchObject(refusal('FormatError', /path is "..\/1_Pooling", but it must/));
});
