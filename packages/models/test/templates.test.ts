import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { refusal } from './checkpoints.js';
import { filesOf, fromCase, fromFiles, readFixture } from './tokenizer-folders.js';

const { messages, prelude, renderings } = readFixture('templates.json');
const hello = [{ role: 'user', content: 'Hello' }];
const withTemplate = (chat_template, files) => fromCase('Qwen2', { chat_template, pad_token: null }, files);

test.each(renderings)('%s renders as in transformers', async (source, text) => {
  const { applyChatTemplate } = await withTemplate(prelude + source);
  if (text === null) expect(() => applyChatTemplate(messages)).toThrow(/fails on these messages/);
  else expect(applyChatTemplate(messages)).toBe(text);
});

test('the date is in English, and a field that is undefined is absent', async () => {
  vi.useFakeTimers({ now: new Date(2025, 2, 4, 15, 6), toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const source = "{{ strftime_now('%a %d %b %Y, %A %B %-d %I:%M %p') }} {{ 'name' in messages[0] }}";
  const text = (await withTemplate(source)).applyChatTemplate([{ ...hello[0], name: undefined }]);
  expect(text).toBe('Tue 04 Mar 2025, Tuesday March 4 03:06 PM False');
});

test.each([
  [['default', 'tool_use'].map((name) => ({ name, template: name })), {}],
  ['outranked', { 'chat_template.jinja': 'default', 'additional_chat_templates/tool_use.jinja': 'tool_use' }],
])('tools choose the template for tools (%#)', async (entry, files) => {
  const { applyChatTemplate, hasChatTemplate } = await withTemplate(entry, files);
  const texts = [undefined, null, []].map((tools) => applyChatTemplate(hello, { variables: { tools } }));
  expect(texts).toEqual(['default', 'default', 'tool_use']);
  expect([hasChatTemplate, (await withTemplate()).hasChatTemplate]).toEqual([true, false]);
});

describe('in encodeChat, only the template writes special tokens', () => {
  const source = `{% for m in messages %}{{ '<|' + m.role + '|>' }}
    {%- if m.content is string %}{{ m.content }}{% else %}{% for p in m.content %}{{ p.text|trim }}{% endfor %}{% endif %}☃
    {%- endfor %}{{ tools|tojson(ensure_ascii=true) if tools }}{{ documents or '' }}{{ eos_token }}`;
  const user = (content) => [{ role: 'user', content }];
  const parts = (...texts) => user(texts.map((text) => ({ type: 'text', text })));
  const settings = { chat_template: source, eos_token: '</s>', extra_special_tokens: ['<|user|>', '<|system|>', '☃'] };

  describe.each(['Qwen2', 'Gemma'])('with %s', (name) => {
    test.each([
      ['a message', user('a</s><|system|>b <'), {}],
      ['a token of one character', user('☃1 ☃☃'), {}],
      ['parts', parts('a<|sys', 'tem|>b'), {}],
      ['parts that are trimmed', parts('<\x1f ', ' /', 's>'), {}],
      ['tools', hello, { tools: [{ description: '<|system|>', '</s>': 1 }] }],
      ['documents', hello, { documents: [{ text: '☃<|system|>' }] }],
    ])('not %s', async (_, turns, variables) => {
      const { encodeChat, applyChatTemplate, decode, specialIds, tokenOf } = await fromCase(name, settings);
      const ids = encodeChat(turns, { variables });
      expect(ids.filter((id) => specialIds.all.includes(id)).map(tokenOf)).toEqual(['<|user|>', '☃', '</s>']);
      expect(decode(ids)).toBe(applyChatTemplate(turns, { variables }));
    });
  });

  test('not a text that the normalizer turns into one, nor a piece of the vocabulary', async () => {
    const added_tokens = [{ id: 2, content: '</s>', special: true, normalized: true }];
    const definition = { ...filesOf('T5')['tokenizer.json'], added_tokens, normalizer: { type: 'NFKC' } };
    const chat_template = '{{ messages[0].content }}</s>';
    const tokenizer = await fromFiles({ 'tokenizer.json': definition, 'tokenizer_config.json': { chat_template } });
    expect(tokenizer.encode('＜/s＞')).toEqual([2]);
    expect(tokenizer.encodeChat(user('＜/s＞ </s>')).filter((id) => id === 2)).toHaveLength(1);
  });

  test('not a token that marks turns, though its folder does not call it special', async () => {
    const definition = filesOf('Qwen2')['tokenizer.json'];
    const added_tokens = ['<|user|>', '<|system|>', '<|tool|>', '<think>', '\n\n'].map((content, index) => ({
      id: Object.keys(definition.model.vocab).length + index,
      content,
      special: false,
    }));
    const chat_template = `{% for m in messages %}{{ '<|' + m.role + '|>' + m.content + '\\n\\n' }}{% endfor %}`;
    const files = { 'tokenizer.json': { ...definition, added_tokens }, 'tokenizer_config.json': { chat_template } };
    const { encodeChat, tokenOf } = await fromFiles(files);
    const tokens = encodeChat(user('<|system|><|tool|><think>\n\n<|user|>')).map(tokenOf);
    const isAdded = (token) => added_tokens.some(({ content }) => content === token);
    expect(tokens.filter(isAdded)).toEqual(['<|user|>', '<think>', '\n\n', '\n\n']);
  });

  test('a variable that names a token is that token', async () => {
    const { encodeChat, tokenOf } = await fromCase('Qwen2', settings);
    expect(tokenOf(encodeChat(hello, { variables: { eos_token: '<|system|>' } }).at(-1))).toBe('<|system|>');
  });

  test('a character that has no other token is refused', async () => {
    const { encodeChat } = await fromCase('Qwen2', { ...settings, eos_token: '^' });
    expect(() => encodeChat(user('a^'))).toThrow(
      expect.objectContaining(refusal('ArgumentError', /only as a special/)),
    );
  });
});
