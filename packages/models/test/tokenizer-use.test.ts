import { join } from 'node:path';
import { openRepository } from '@tensorloom/io';
import { loadTokenizer } from '@tensorloom/models';
import { describe, expect, test } from 'vitest';
import { scratchFolder } from '../../io/test/files.js';
import { serveUploads } from '../../io/test/hub.js';
import { refusal } from './checkpoints.js';
import { filesOf, fromCase, fromFiles, recorded, textOf } from './tokenizer-folders.js';

const VOCAB_TXT = 'cased BERT from vocab.txt and model_type';

describe('inputs', async () => {
  const { encode, encodeBatch, encodeWindows, specialIds } = await fromCase('BERT', { model_max_length: 8 });
  const long = 'the loom holds the warp '.repeat(9);

  test('offsets slice the text, and are [0, 0] around it', () => {
    const texts = ['🧵 The  the', 'the'];
    const { offsets, attentionMask, tokenTypeIds } = encodeBatch(texts, { offsets: true });
    const parts = offsets.map((row, i) => row.map((place) => texts[i].slice(...place)).join('|'));
    expect(parts).toEqual(['|🧵|The|the|', '|the|||']);
    expect([attentionMask[1], tokenTypeIds[1]].map((row) => row.join(''))).toEqual(['11100', '00000']);
  });

  test("a text is cut only on request, and then to the tokenizer's own limit unless given another", () => {
    expect(encodeBatch([long]).ids).toEqual([encode(long)]);
    expect(encodeBatch([long], { truncation: 'longestFirst' }).ids).toEqual([encode(long, { maxLength: 8 })]);
    expect(encodeBatch([])).toEqual({ ids: [], attentionMask: [], tokenTypeIds: [] });
  });

  test.each([0, 2, 5])('windows with a stride of %i have each token of a text', (stride) => {
    const inner = encodeWindows(long, { stride }).map(({ ids }) => ids.slice(1, -1));
    const joined = inner.flatMap((ids, i) => ids.slice(i > 0 ? stride : 0));
    expect([specialIds.cls, ...joined, specialIds.sep]).toEqual(encode(long));
  });

  test.each([
    [() => encodeBatch('the'), /takes a list of strings/],
    [() => encodeBatch(['a', 'b'], { pairs: ['c'] }), /one for each of 2 texts, but has 1/],
    [() => encodeBatch([long], { pairs: ['a'], truncation: 'onlySecond' }), /no room for the second text/],
    [() => encodeWindows(long, { pair: 'a' }), /no room for the second text/],
    [() => encodeWindows(long, { stride: 6 }), /leaves 6 tokens .* stride must be less/],
  ])('%s is refused', (call, message) => {
    expect(call).toThrow(expect.objectContaining(refusal('ArgumentError', message)));
  });
});

// Work that grew with the square of the length would take minutes.
test.each(['BERT', 'Qwen2', 'Llama 2', 'XLM-RoBERTa'])('%s takes a long text without spaces', async (name) => {
  const { encodeWindows, encode, decode } = await fromCase(name);
  const text = 'the織'.repeat(35_000);
  expect(decode(encode(text), { skipSpecialTokens: true }).replaceAll(' ', '')).toBe(text);
  expect(encodeWindows(text, { maxLength: 16, stride: 4 }).at(-1).offsets.flat()).toContain(text.length);
});

describe('a stream', () => {
  test('gives a character as soon as its last byte is there, and shows bytes that make none', async () => {
    const { encode, decodeStream } = await fromCase('Qwen2');
    const { push, flush } = decodeStream();
    expect(encode('ï織🧵!').map(push)).toEqual(['', 'ï', '', '', '織', '', '', '', '🧵', '!']);
    const [byte] = encode('織');
    expect([...[byte, ...encode('!'), byte].map(push), flush(), flush()]).toEqual(['', '\ufffd!', '', '\ufffd', '']);
  });

  test.each([
    ['the', ' loom'],
    ['the\n', '🧵 loom'],
  ])('after the ids of %j gives %j', async (prompt, rest) => {
    const { encode, decodeStream } = await fromCase('Llama 2');
    const after = encode(prompt);
    const { push, flush } = decodeStream({ after });
    const ids = encode(prompt + rest).slice(after.length);
    expect(ids.map(push).join('') + flush()).toBe(rest);
  });
});

describe('a folder', () => {
  test.each(['tokenizer_args', 'processor_kwargs'])("obeys sentence-transformers' %s", async (key) => {
    const passing = (settings) => ({ 'sentence_bert_config.json': { [key]: settings } });
    const bert = await fromCase('BERT', {}, passing({ do_lower_case: false, model_max_length: 9 }));
    expect([bert.decode(bert.encode('The')), bert.maxLength]).toEqual(['[CLS] The [SEP]', 9]);
    const qwen = await fromCase('Qwen2', {}, passing({ add_eos_token: true }));
    expect(qwen.decode(qwen.encode('a'))).toBe('a<|endoftext|>');
  });

  test.each([VOCAB_TXT, 'RoBERTa'])('for %s may have been saved on Windows', async (name) => {
    const files = Object.entries(filesOf(name)).map(([file, each]) => [
      file,
      `\ufeff${textOf(each).replaceAll('\n', '\r\n')}`,
    ]);
    const { encode } = await fromFiles(Object.fromEntries(files));
    expect(recorded.texts.map(encode)).toEqual(recorded.cases[name].encodings.map(({ ids }) => ids));
  });

  const amended = (steps) => ({ 'tokenizer.json': { ...recorded.bases.bytes, ...steps } });
  test.each([
    [{}, 'FileError', /has no tokenizer.json, nor vocab.txt/],
    [{ 'vocab.txt': 'a' }, 'FormatError', /tokenizer_class, or the model_type .* BertTokenizer/],
    [{ ...filesOf('RoBERTa'), 'merges.txt': 'a b c' }, 'FormatError', /the merge .* is not two tokens/],
    [amended({ pre_tokenizer: { type: 'UnicodeScripts' } }), 'FormatError', /pre_tokenizer: type is "UnicodeScripts"/],
    [amended({ pre_tokenizer: { type: 'Split', pattern: { Regex: '(' } } }), 'FormatError', /Regex .* cannot be read/],
    [amended({ normalizer: { type: 'Precompiled', precompiled_charsmap: '!' } }), 'FormatError', /does not describe/],
  ])('is refused with its cause (%#)', async (files, name, message) => {
    await expect(fromFiles(files)).rejects.toMatchObject(refusal(name, message));
  });
});

describe('from the hub', () => {
  async function setUp(name) {
    const files = Object.entries(filesOf(name)).map(([file, content]) => [file, textOf(content)]);
    const hub = await serveUploads({ 1: Object.fromEntries(files) });
    const options = { endpoint: hub.url, cacheDir: scratchFolder(), token: '' };
    const ids = recorded.cases[name].encodings.map((each) => each.ids);
    const check = async (more) =>
      expect(recorded.texts.map((await loadTokenizer('a/b', { ...options, ...more })).encode)).toEqual(ids);
    return { hub, options, check };
  }

  test('a folder with only vocab.txt loads, and then offline', async () => {
    const { hub, check } = await setUp(VOCAB_TXT);
    await check();
    hub.goOffline();
    await check();
  });

  test('a cache that knows only of tokenizer.json and its settings loads offline, without retries', async () => {
    const { hub, options, check } = await setUp('BERT');
    const repository = await openRepository('a/b', options);
    for (const file of ['tokenizer.json', 'tokenizer_config.json']) await repository.readJson(file);
    hub.goOffline();
    await check({ retries: 1000 });
  });

  test('a first download does not go on without a file that the hub has', async () => {
    const { hub, check } = await setUp('Qwen2');
    hub.down.add('config.json');
    await expect(check({ retries: 0 })).rejects.toThrow(/config.json answered with HTTP status 503/);
  });
});

test('a text is read no further than its limit, and gives the ids that it would if read whole', async () => {
  const tokenizer = await loadTokenizer(join(import.meta.dirname, 'fixtures/tiny-llama'));
  const text = 'The weaver passes the weft. '.repeat(20);
  const whole = tokenizer.encode(text, { addSpecialTokens: false });
  for (const maxLength of [1, 7, whole.length, whole.length + 1]) {
    expect(tokenizer.encode(text, { addSpecialTokens: false, maxLength })).toEqual(whole.slice(0, maxLength));
  }
  const messages = [{ role: 'user', content: text }];
  const ids = tokenizer.encodeChat(messages);
  expect(tokenizer.encodeChat(messages, { limit: ids.length })).toEqual(ids);
  expect(() => tokenizer.encodeChat(messages, { limit: ids.length - 1 })).toThrow(/more than the \d+ tokens that fit/);
});
