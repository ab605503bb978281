import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { chat } from '@tensorloom/models';
import { describe, expect, test } from 'vitest';
import {
  babbling,
  HELLO,
  llama3,
  qwen,
  qwenWithSpecialTags,
  read,
  saying,
  TOOLS,
  tokenizerWith,
} from './chat-sources.js';
import { refusal } from './checkpoints.js';

registerBackend(cpu());
await init();

const LEEDS = '{"city": "Leeds"}';
const tagged = (name, json) => `<tool_call>\n{"name": "${name}", "arguments": ${json}}\n</tool_call>`;
const bare = (name, json) => `{"name": "${name}", "parameters": ${json}}`;
const callsOf = ({ toolCalls }) => toolCalls.map((call) => `${call.function.name} ${call.function.arguments}`);
const ask = (engine, tokenizer, options, messages = HELLO) =>
  read(chat(engine, tokenizer, messages, { tools: TOOLS, ...options }));

/** The reply must come to this, in the tokenizer's own tokens and letter by letter. */
async function expectRead(tokenizer, written, text, calls = []) {
  for (const script of [written, written.match(/<\|\w+\|>|./gsu)]) {
    const result = await ask(saying(tokenizer, script), tokenizer);
    const finishReason = calls.length > 0 ? 'tool_calls' : 'stop';
    expect([result.pieces.join(''), callsOf(result), result.finishReason]).toEqual([text, calls, finishReason]);
  }
}

describe("Qwen's calls", () => {
  const awkward = '{"id": 12345678901234567890, "a": {"b": "}\\"</tool_call><tool_call>"}}';
  test.for([
    [tagged('weather', LEEDS), '', [`weather ${LEEDS}`]],
    [
      `One moment.\n${tagged('weather', LEEDS)}\n${tagged('clock', '{}')}\n`,
      'One moment.',
      [`weather ${LEEDS}`, 'clock {}'],
    ],
    [`${tagged('clock', '{}')}\nThere.`, '\nThere.', ['clock {}']],
    [tagged('weather', awkward), '', [`weather ${awkward}`]],
    [tagged('weather', JSON.stringify(LEEDS)), '', [`weather ${LEEDS}`]],
    ['<tool_call>{"name": "clock"}', '', ['clock {}']],
    [
      `<think>${tagged('weather', '{}')}?</think>\n\n${tagged('clock', '{}')}`,
      `<think>${tagged('weather', '{}')}?</think>`,
      ['clock {}'],
    ],
    [`A <tool_call> is: ${tagged('clock', '{}')}`, 'A <tool_call> is:', ['clock {}']],
  ])('are read from %j', async ([written, text, calls]) => {
    await expectRead(qwen, written, text, calls);
    await expectRead(qwenWithSpecialTags, written, text, calls);
  });

  test.for([
    'a < b, and <tool',
    ' Some words \n',
    bare('clock', '{}'),
    tagged('weather', '{city: Leeds}'),
    tagged('weather', '[1]'),
    `Well\n${tagged('unheard_of', '{}')}\n`,
    '<tool_call>{"name": "clock"',
  ])('are not in %j, which stays text', (written) => expectRead(qwen, written, written));
});

describe("Llama 3's calls", () => {
  test.for([
    [bare('weather', LEEDS), '', [`weather ${LEEDS}`]],
    [`<|python_tag|>${bare('weather', LEEDS)}<|eom_id|>more`, '', [`weather ${LEEDS}`]],
    [`One moment. <|python_tag|>${bare('clock', '{}')}`, 'One moment.', ['clock {}']],
    [`\n${bare('clock', '{}')}; ${bare('weather', LEEDS)}`, '', ['clock {}', `weather ${LEEDS}`]],
    ['{\n "type": "function", "name": "clock", "parameters": {}}', '', ['clock {}']],
    ['<|python_tag|>print(1)', 'print(1)', []],
  ])('are read from %j', ([written, text, calls]) => expectRead(llama3, written, text, calls));

  test.for([`Say ${bare('clock', '{}')}`, '{"name": "clock", "age": 300}', bare('weather', '{city}'), ' {"na'])(
    'are not in %j, which stays text',
    (written) => expectRead(llama3, written, written),
  );

  test('do not hold up an answer in JSON', async () => {
    const { pieces } = await ask(saying(llama3, ['{"name": "Ada"', ',', '"a"']), llama3);
    expect(pieces.slice(-4).join('')).toBe(',"a"');
  });
});

describe.for([
  ['Qwen', qwen, tagged],
  ['Llama 3', llama3, bare],
])('with the template of %s', ([, tokenizer, written]) => {
  test('a call that is cut anywhere gives no markup and no part of a call', async () => {
    const engine = saying(tokenizer, [...written('weather', LEEDS)]);
    const whole = written('weather', LEEDS).lastIndexOf('}') + 1;
    for (let maxTokens = 1; maxTokens <= engine.script.length; maxTokens++) {
      const result = await ask(engine, tokenizer, { maxTokens });
      const calls = maxTokens < whole ? [] : [`weather ${LEEDS}`];
      expect([result.text, callsOf(result), result.finishReason]).toEqual(['', calls, 'length']);
    }
  });

  test('a stop string does not cut a call', async () => {
    const result = await ask(saying(tokenizer, written('weather', LEEDS)), tokenizer, { stop: 'Leeds' });
    expect(callsOf(result)).toEqual([`weather ${LEEDS}`]);
  });

  test("calls go back into the next turn, among messages in OpenAI's shape", async () => {
    const engine = saying(tokenizer, `${written('weather', LEEDS)}\n${written('clock', '{}')}`);
    const { toolCalls } = await ask(engine, tokenizer);
    expect(new Set(toolCalls.map(({ id }) => id)).size).toBe(2);
    await ask(engine, tokenizer, {}, [
      { role: 'developer', content: ['Be', 'brief'].map((text) => ({ type: 'text', text })) },
      { role: 'assistant', content: 'Ready', tool_calls: [] },
      { role: 'assistant', content: null, tool_calls: toolCalls },
      { role: 'tool', tool_call_id: toolCalls[0].id, content: 'Drizzle' },
    ]);
    const prompt = tokenizer.decode(engine.requests[1].prompt);
    for (const part of ['"Köln"', 'Ready', written('weather', LEEDS), written('clock', '{}'), 'Drizzle']) {
      expect(prompt).toContain(part);
    }
    expect(prompt).toMatch(/system\s+Be\nbrief/);
  });

  const FITS = /^(weather \{"city": ?"(Leeds|Köln)"\}|clock \{\})$/;

  test.for(['required', { name: 'weather' }])('a toolChoice of %j is enforced', async (toolChoice) => {
    const seen = new Set();
    for (let seed = 0; seed < 6; seed++) {
      const result = await ask(babbling(tokenizer), tokenizer, { toolChoice, seed });
      expect(result).toMatchObject({ text: '', finishReason: 'tool_calls' });
      for (const call of callsOf(result)) seen.add(FITS.exec(call)[1].split(' ')[0]);
    }
    expect([...seen].sort()).toEqual(toolChoice === 'required' ? ['clock', 'weather'] : ['weather']);
  });

  test('a strict tool leaves the text free, and holds a call to its parameters', async () => {
    const tools = [{ type: 'function', function: { ...TOOLS[0].function, strict: true } }];
    const free = await ask(babbling(tokenizer, { wish: 'Très {bien}' }), tokenizer, { tools });
    expect(free.text).toMatch(/^Très \{bien\}/);
    const wish = written('weather', '{"town": 1}');
    expect(callsOf(await ask(babbling(tokenizer, { wish }), tokenizer, { tools }))).toEqual([
      expect.stringMatching(FITS),
    ]);
  });

  test('with a jsonSchema, the reply is a call or fits it, and each schema keeps its own $defs', async () => {
    const schemaOf = (value) => ({ properties: { name: { $ref: '#/$defs/a' } }, $defs: { a: { const: value } } });
    const tools = [{ type: 'function', function: { name: 'clock', strict: true, parameters: schemaOf(1) } }];
    const reply = (wish) =>
      ask(babbling(tokenizer, { wish }), tokenizer, { tools, jsonSchema: schemaOf('<tool_call>') });
    expect(await reply('{"name": "<tool_call>"}')).toMatchObject({ text: '{"name": "<tool_call>"}', toolCalls: [] });
    expect(callsOf(await reply(written('clock', '{"name": 1}')))).toEqual(['clock {"name": 1}']);
  });
});

test("with a toolChoice of 'none', the model is told of no tool, and cannot open a call", async () => {
  const engine = saying(qwen, 'No');
  const earlier = { role: 'assistant', tool_calls: [{ function: { name: 'clock', arguments: '' } }] };
  await ask(engine, qwen, { toolChoice: 'none', logitBias: new Map([[1, 2]]) }, [...HELLO, earlier]);
  const [{ prompt, options }] = engine.requests;
  expect(qwen.decode(prompt)).not.toContain('weather');
  expect(options.logitBias).toEqual({ 1: 2, [qwen.vocabulary.get('<tool_call>')]: -Infinity });
});

test.for([
  ['{% for m in messages %}{{ m.content }}{% endfor %}', /ignores tools/],
  [
    '{{ tools | tojson }}{% for m in messages %}{{ m.content }}[CALLS]{{ m.tool_calls }}{% endfor %}',
    /cannot be parsed/,
  ],
])('tools are refused with the template %s', async ([template, message]) => {
  const tokenizer = await tokenizerWith(template, []);
  await expect(ask(saying(tokenizer, ''), tokenizer)).rejects.toMatchObject(refusal('ArgumentError', message));
  expect(await ask(saying(tokenizer, 'a'), tokenizer, { tools: [] })).toMatchObject({ text: 'a' });
});

const withParameters = (parameters) => [{ type: 'function', function: { name: 'a', parameters } }];
test.for([
  [{ tools: [{ name: 'a' }] }, /tool 0 must be/],
  [{ tools: [TOOLS[0], TOOLS[0]] }, /two tools/],
  [{ toolChoice: 'any' }, /toolChoice must be/],
  [{ toolChoice: { name: 'other' } }, /not among the tools/],
  [{ toolChoice: 'required', tools: [] }, /needs tools/],
  [{ toolChoice: 'required', tools: withParameters({ not: {} }) }, /the tool .a. cannot be enforced.*"not"/],
  [{ toolChoice: 'required', tools: withParameters({ type: 'string' }) }, /must be of type object/],
  [{ toolChoice: 'required', tools: [TOOLS[0], ...withParameters({ $ref: '#/nowhere' })] }, /nowhere/],
  [{ variables: { tools: TOOLS } }, /option of their own/],
  [
    {},
    /arguments are an object or its JSON/,
    [{ role: 'assistant', tool_calls: [{ function: { name: 'a', arguments: '{' } }] }],
  ],
])('%j is refused', async ([options, message, messages]) => {
  await expect(ask(saying(qwen, ''), qwen, options, messages)).rejects.toMatchObject(refusal('ArgumentError', message));
});
