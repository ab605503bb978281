import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { loadTokenizer } from '@tensorloom/models';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { BERT, bert, editedCheckpoint, editJson, LLAMA, llama, refusal, TINY, tiny } from './checkpoints.js';
import { fromFiles } from './tokenizer-folders.js';

describe('loadTokenizer', () => {
  test.each(tiny.encodings)('encodes $text as transformers does, and back', async ({ text, ids }) => {
    const tokenizer = await loadTokenizer(TINY);
    expect(tokenizer.encode(text)).toEqual(ids);
    expect(tokenizer.decode(Int32Array.from(ids))).toBe(text);
  });

  test("BERT's lowers a final sigma and splits rare ideographs as transformers does", async () => {
    const folder = await editedCheckpoint({}, null, BERT);
    const { model } = JSON.parse(readFileSync(join(folder, 'tokenizer.json'), 'utf8'));
    const vocab = { ...model.vocab, ασ: 100, ας: 101, 𠮷: 102 };
    editJson(folder, 'tokenizer.json', { model: { ...model, vocab } });
    const { encode } = await loadTokenizer(folder);
    expect(encode('ΑΣ ας𠮷𠮷', { addSpecialTokens: false })).toEqual([100, 101, 102, 102]);
  });

  test('names what it cannot take', async () => {
    const tokenizer = await loadTokenizer(TINY);
    expect(() => tokenizer.decode([1, -1])).toThrow(/-1 is not an id/);
    expect(() => tokenizer.decode(5)).toThrow(/takes a list of ids, but got 5/);
    expect(() => tokenizer.encode(undefined)).toThrow(/takes a string/);
    const folder = await editedCheckpoint({});
    writeFileSync(join(folder, 'tokenizer.json'), '{}');
    await expect(loadTokenizer(folder)).rejects.toThrow(/tokenizer.json .* does not describe a tokenizer/);
  });
});

describe('a small definition', () => {
  const WORDS = ['?', 'a', 'A', 'é', 'e', 'café', 'Ġa', '中', '中中', '²', 'ασ', 'x'];
  const model = { type: 'WordPiece', unk_token: '?', vocab: Object.fromEntries(WORDS.map((word, id) => [word, id])) };
  const normalizer = { type: 'BertNormalizer', lowercase: true, strip_accents: null, handle_chinese_chars: true };
  const uncased = { normalizer, pre_tokenizer: { type: 'BertPreTokenizer' } };
  const digits = { type: 'Sequence', pretokenizers: [{ type: 'Digits', individual_digits: true }] };
  const listing = (id, content) => ({ added_tokens_decoder: { [id]: { content, special: true } } });

  function load(steps, settings) {
    const blank = { added_tokens: [], normalizer: null, pre_tokenizer: null, post_processor: null, decoder: null };
    return fromFiles({ 'tokenizer.json': { ...blank, model, ...steps }, 'tokenizer_config.json': settings });
  }

  test.each([
    [{ strip_accents: null }, uncased, 'A é 中中', 'a e 中 中'],
    [{ do_lower_case: false }, uncased, 'A é', 'A é'],
    [{ do_lower_case: false, tokenizer_class: 'PreTrainedTokenizerFast' }, uncased, 'A é', 'a e'],
    [{ strip_accents: false }, uncased, 'A é', 'a é'],
    [{ tokenize_chinese_chars: false }, uncased, '中中', '中中'],
    [{ add_prefix_space: true }, { pre_tokenizer: { type: 'ByteLevel', add_prefix_space: false } }, 'a', 'Ġa'],
    [listing(12, '<new>'), uncased, 'a<new>a', 'a <new> a'],
    [listing(1, 'x'), uncased, 'axa', 'a x a'],
    [{ do_lowercase_and_remove_accent: true }, {}, 'A', 'A'],
    [{}, { pre_tokenizer: { type: 'Whitespace' } }, 'café 中中²', 'café 中中 ²'],
    [{}, { normalizer: { type: 'Sequence', normalizers: [{ type: 'Lowercase' }] } }, 'ΑΣ', 'ασ'],
    [{}, { pre_tokenizer: digits }, 'x²²', 'x ² ²'],
  ])('with the settings %j and %j splits %s into %s', async (settings, steps, text, tokens) => {
    const { encode, decode } = await load(steps, settings);
    expect(decode(encode(text))).toBe(tokens);
  });

  test.each([
    [{ split_special_tokens: true }, /split_special_tokens is true/],
    [listing(1, '<new>'), /added_tokens_decoder: 1 is .* gives that id to another/],
  ])('refuses the settings %j', async (settings, message) => {
    await expect(load(uncased, settings)).rejects.toMatchObject(refusal('FormatError', message));
  });
});

describe('special tokens', () => {
  test.each([
    ['Llama', LLAMA, llama, [1]],
    ['BERT', BERT, bert, [1, -1]],
  ])("%s's are added unless that is turned off", async (_, folder, { encodings }, bare) => {
    const tokenizer = await loadTokenizer(folder);
    for (const { text, ids } of encodings) {
      expect(tokenizer.encode(text)).toEqual(ids);
      expect(tokenizer.encode(text, { addSpecialTokens: false })).toEqual(ids.slice(...bare));
    }
  });

  test('decode keeps them unless told', async () => {
    const { encode, decode } = await loadTokenizer(LLAMA);
    expect(['a', 'b'].map(encode).map(decode)).toEqual(['<|begin|>a', '<|begin|>b']);
    expect(decode(encode('a'), { skipSpecialTokens: true })).toBe('a');
    expect(decode(encode(''), { skipSpecialTokens: true })).toBe('');
    expect(() => decode([1], { skip_special_tokens: true })).toThrow(/unknown option/);
  });

  test('they stay when a text is cut', async () => {
    const folder = await editedCheckpoint({}, null, BERT);
    const cut = async (options) => {
      const { encode, decode } = await loadTokenizer(folder);
      return decode(encode('the loom holds the warp', options));
    };
    expect(await cut({ maxLength: 4 })).toBe('[CLS] the loom [SEP]');
    expect(await cut({ maxLength: 3, addSpecialTokens: false })).toBe('the loom holds');
    await expect(cut({ maxLength: 1 })).rejects.toThrow(/no room for 2 special tokens/);
    editJson(folder, 'tokenizer_config.json', { truncation_side: 'left' });
    expect(await cut({ maxLength: 4 })).toBe('[CLS] the warp [SEP]');
  });
});

describe('chat templates', () => {
  const hello = [{ role: 'user', content: 'Hello' }];

  async function withTemplate(settings) {
    const folder = await editedCheckpoint({}, null, LLAMA);
    rmSync(join(folder, 'chat_template.jinja'));
    editJson(folder, 'tokenizer_config.json', settings);
    return loadTokenizer(folder);
  }

  test.each(llama.chats)('conversation %# is spelled as in transformers', async (chat) => {
    const tokenizer = await loadTokenizer(LLAMA);
    const options = { addGenerationPrompt: chat.addGenerationPrompt };
    expect(tokenizer.applyChatTemplate(chat.messages, options)).toBe(chat.text);
    expect(tokenizer.encodeChat(chat.messages, options)).toEqual(chat.ids);
  });

  test('a template may have the line ends of Windows', async () => {
    const source = readFileSync(join(LLAMA, 'chat_template.jinja'), 'utf8').replaceAll('\n', '\r\n');
    const [{ messages, text }] = llama.chats;
    expect((await withTemplate({ chat_template: source })).applyChatTemplate(messages)).toBe(text);
  });

  test('a template that cannot be downloaded fails a chat, and nothing else', async () => {
    const answer = async ({ pathname }) =>
      /tokenizer(_config)?.json$/.test(pathname)
        ? new Response(readFileSync(join(LLAMA, basename(pathname))))
        : new Response('', { status: pathname.endsWith('.jinja') ? 503 : 404 });
    vi.stubGlobal('fetch', answer);
    onTestFinished(() => vi.unstubAllGlobals());
    const tokenizer = await loadTokenizer('https://models.invalid/llama', { retries: 0 });
    expect(tokenizer.encode(llama.encodings[0].text)).toEqual(llama.encodings[0].ids);
    expect(() => tokenizer.encodeChat(hello)).toThrow(/chat_template.jinja answered with HTTP status 503/);
  });

  const template = '{{ bos_token }}{{ messages[0].content }}{{ mark }}';
  test.each([
    [template],
    [
      [
        { name: 'tools', template: '' },
        { name: 'default', template },
      ],
    ],
  ])('tokenizer_config.json may hold %j', async (entry) => {
    const tokenizer = await withTemplate({ chat_template: entry, bos_token: { content: '<s>' } });
    expect(tokenizer.applyChatTemplate(hello, { variables: { mark: '!' } })).toBe('<s>Hello!');
  });

  test.each([
    [{}, hello, refusal('FormatError', /has no chat template/)],
    [{ chat_template: '{% if' }, hello, refusal('FormatError', /chat template cannot be read/)],
    [{ chat_template: "{{ raise_exception('No!') }}" }, hello, refusal('ArgumentError', /these messages: No!/)],
    [{ chat_template: template }, 'Hello', refusal('ArgumentError', /takes a list/)],
    [{ chat_template: template }, [{ role: 'user' }], refusal('ArgumentError', /message 0 must have/)],
  ])('%j with %j is refused', async (settings, messages, error) => {
    const tokenizer = await withTemplate(settings);
    expect(() => tokenizer.encodeChat(messages)).toThrow(expect.objectContaining(error));
  });
});
