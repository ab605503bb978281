// The real `openai` package, on loopback.
import { tensor } from '@tensorloom/core';
import { chat, complete, embed } from '@tensorloom/models';
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { CONTEXT, collect, embedding, idsOf, language, messages, model, scripted, start, tokenizer } from './models.js';

async function connect(options = {}) {
  const { url } = await start({ apiKey: 'secret', ...options });
  return new OpenAI({ baseURL: url, apiKey: 'secret', maxRetries: 0 });
}

const ask = { model: language.name, messages, max_completion_tokens: 12 };
const alone = (options = {}, turns = messages) => chat(model, tokenizer, turns, { maxTokens: 12, ...options }).result;

describe('chat', () => {
  test('gives what the model gives alone, with its usage', async () => {
    const { text, usage } = await alone();
    expect(await (await connect()).chat.completions.create(ask)).toEqual({
      id: expect.stringMatching(/^chatcmpl-\w+$/),
      object: 'chat.completion',
      created: expect.closeTo(Date.now() / 1000, -2),
      model: language.name,
      choices: [
        {
          index: 0,
          message: { role: 'assistant', content: text, refusal: null },
          logprobs: null,
          finish_reason: 'length',
        },
      ],
      usage: { prompt_tokens: usage.promptTokens, completion_tokens: 12, total_tokens: usage.promptTokens + 12 },
    });
  });

  test('streams the role, the text, the reason and then the usage', async () => {
    const client = await connect();
    const chunks = await collect(
      client.chat.completions.create({ ...ask, stream: true, stream_options: { include_usage: true } }),
    );
    const last = chunks.pop();
    const choices = chunks.map((chunk) => chunk.choices[0]);
    expect(choices[0].delta).toEqual({ role: 'assistant', content: '' });
    expect(choices.map(({ delta }) => delta.content ?? '').join('')).toBe((await alone()).text);
    expect(choices.map((choice) => choice.finish_reason)).toEqual([...choices.slice(1).map(() => null), 'length']);
    expect(chunks.filter(({ id, usage }) => id !== last.id || usage !== null)).toEqual([]);
    expect(last).toMatchObject({ object: 'chat.completion.chunk', choices: [], usage: { completion_tokens: 12 } });
  });

  test.each([
    [{ seed: 7 }, { seed: 7 }],
    [
      { temperature: 2, top_p: 0.3, seed: 1 },
      { temperature: 2, topP: 0.3, seed: 1 },
    ],
    [
      { temperature: 2, top_k: 3, seed: 1 },
      { temperature: 2, topK: 3, seed: 1 },
    ],
    [
      { temperature: 2, top_k: -1, seed: -1 },
      { temperature: 2, topK: 0, seed: 2 ** 53 - 1 },
    ],
    [
      { temperature: 2, min_p: 0.4, seed: 1 },
      { temperature: 2, minP: 0.4, seed: 1 },
    ],
    [{ presence_penalty: -2 }, { presencePenalty: -2 }],
    [{ frequency_penalty: -2 }, { frequencyPenalty: -2 }],
    [{ repetition_penalty: 0.2 }, { repetitionPenalty: 0.2 }],
    [{ logit_bias: { 70: 100 } }, { logitBias: { 70: 100 } }],
    [{ max_completion_tokens: null, max_tokens: 3 }, { maxTokens: 3 }],
  ])('honours %j', async (fields, options) => {
    const { choices } = await (await connect()).chat.completions.create({ ...ask, ...fields });
    expect(choices[0].message.content).toBe((await alone(options)).text);
    expect(choices[0].message.content).not.toBe((await alone()).text);
  });

  test('ends before a stop string', async () => {
    const client = await connect(scripted(() => ['warp and weft']));
    const { choices } = await client.chat.completions.create({ ...ask, stop: ['', ' we'] });
    expect(choices).toMatchObject([{ message: { content: 'warp and' }, finish_reason: 'stop' }]);
  });

  test('gives n choices that differ, the same whether streamed or not, and counts the prompt once', async () => {
    const client = await connect();
    const several = { ...ask, n: 6, temperature: 2, seed: 3 };
    const { choices, usage } = await client.chat.completions.create(several);
    const streamed = await client.chat.completions.stream(several).finalChatCompletion();
    const texts = choices.map(({ message }) => message.content);
    expect(new Set(texts).size).toBe(6);
    expect(streamed.choices.map(({ message }) => message.content)).toEqual(texts);
    expect(usage.prompt_tokens).toBe(tokenizer.encodeChat(messages).length);
  });

  test('gives clients that call at once what each would get alone', async () => {
    const client = await connect();
    const chats = Array.from({ length: 10 }, (_, i) => [{ role: 'user', content: 'weft '.repeat(i + 1) }]);
    const replies = await Promise.all(
      chats.map((turns) => client.chat.completions.create({ ...ask, messages: turns })),
    );
    for (const [i, { choices }] of replies.entries())
      expect(choices[0].message.content).toBe((await alone({}, chats[i])).text);
  });

  test("gives the model's log-probabilities, whole and streamed", async () => {
    const client = await connect();
    const fields = { ...ask, logprobs: true, top_logprobs: 2 };
    const { content } = (await client.chat.completions.create(fields)).choices[0].logprobs;
    const logits = model.forward(tensor([tokenizer.encodeChat(messages)], { dtype: 'int32' }), { lastOnly: true });
    const best = Array.from(await logits.logSoftmax().data()).sort((a, b) => b - a);
    expect(content).toHaveLength(12);
    expect(content[0].logprob).toBeCloseTo(best[0], 4);
    expect(content[0].top_logprobs.map(({ logprob }) => logprob)).toEqual(
      best.slice(0, 2).map((x) => expect.closeTo(x, 4)),
    );
    const streamed = await client.chat.completions.stream(fields).finalChatCompletion();
    expect(streamed.choices[0].logprobs.content.map(({ token }) => token)).toEqual(content.map(({ token }) => token));
  });

  test('reads a developer as the system, joins parts, and takes back its own message', async () => {
    const script = scripted(() => ['Yes']);
    const client = await connect(script);
    const parts = ['warp', 'weft'].map((text) => ({ type: 'text', text }));
    const turns = [
      { role: 'developer', content: 'Be brief' },
      { role: 'user', content: parts },
    ];
    const { choices } = await client.chat.completions.create({ ...ask, messages: turns });
    await client.chat.completions.create({ ...ask, messages: [...turns, choices[0].message, ...messages] });
    const said = ['system:Be brief', 'user:warp\nweft', 'assistant:Yes', 'user:The loom'];
    expect(script.state.prompts[1]).toBe(
      `${said.map((turn) => `<|turn|>${turn}<|endoftext|>`).join('')}<|turn|>assistant:`,
    );
  });
});

const properties = { colour: { enum: ['red', 'blue'] } };
const COLOUR = { type: 'object', properties, required: ['colour'], additionalProperties: false };
const isColour = { colour: expect.stringMatching(/^(red|blue)$/) };

describe('tools', () => {
  const tools = [{ type: 'function', function: { name: 'dye', description: null, parameters: COLOUR } }];
  const callOf = (colour) => `<tool_call>\n{"name": "dye", "arguments": {"colour": "${colour}"}}\n</tool_call>`;
  const withTools = { ...ask, tools, max_completion_tokens: 200 };

  test.each([false, true])('are called and answered in a loop, with stream: %s', async (stream) => {
    const script = scripted(({ turn }) => (turn === 1 ? [`${callOf('red')}\n${callOf('blue')}`] : ['Dyed']));
    const dye = { name: 'dye', parameters: COLOUR, parse: JSON.parse, function: ({ colour }) => `now ${colour}` };
    const client = await connect(script);
    const runner = client.chat.completions.runTools({
      ...withTools,
      stream,
      tools: [{ type: 'function', function: dye }],
    });
    expect(await runner.finalContent()).toBe('Dyed');
    expect(runner.allChatCompletions()[0].choices).toMatchObject([
      { finish_reason: 'tool_calls', message: { content: null } },
    ]);
    const answers = '<|turn|>tool:now red<|endoftext|><|turn|>tool:now blue';
    expect(script.state.prompts[1]).toContain(`${callOf('red')}${callOf('blue')}<|endoftext|>${answers}`);
  });

  test('are called one at a time without parallel_tool_calls', async () => {
    const client = await connect(scripted(() => [callOf('red') + callOf('blue')]));
    const { choices } = await client.chat.completions.create({ ...withTools, parallel_tool_calls: false });
    expect(choices[0].message.tool_calls.map((call) => JSON.parse(call.function.arguments))).toEqual([
      { colour: 'red' },
    ]);
  });

  test('are called by even a random model if tool_choice names one', async () => {
    const choice = { type: 'function', function: { name: 'dye' } };
    const { choices } = await (await connect()).chat.completions.create({ ...withTools, tool_choice: choice });
    const [call] = choices[0].message.tool_calls;
    expect([call.function.name, JSON.parse(call.function.arguments)]).toEqual(['dye', isColour]);
  });
});

describe('response_format', () => {
  const format = { type: 'json_schema', json_schema: { name: 'colour', strict: true, schema: COLOUR } };

  test('holds a reply to a schema, and says when it was cut short', async () => {
    const { completions } = (await connect()).chat;
    const { choices } = await completions.parse({ ...ask, max_completion_tokens: 100, response_format: format });
    expect(choices).toMatchObject([{ message: { parsed: isColour }, finish_reason: 'stop' }]);
    await expect(completions.parse({ ...ask, max_completion_tokens: 2, response_format: format })).rejects.toThrow(
      /length/,
    );
  });

  test('holds a reply to an object', async () => {
    const [close] = idsOf('}');
    const fields = { ...ask, response_format: { type: 'json_object' }, logit_bias: { [close]: 100 } };
    const { choices } = await (await connect()).chat.completions.create(fields);
    expect(JSON.parse(choices[0].message.content)).toEqual({});
  });
});

describe('completions', () => {
  const written = async (prompt) => (await complete(model, tokenizer, prompt, { maxTokens: 16 }).result).text;

  test('continue texts or ids, for 16 tokens by default', async () => {
    const { completions } = await connect();
    const textsOf = async (prompt, more?) =>
      (await completions.create({ model: language.name, prompt, ...more })).choices.map(({ text }) => text);
    const [warp, weft] = [await written('The warp'), await written('A weft')];
    expect(await textsOf('The warp')).toEqual([warp]);
    expect(await textsOf(tokenizer.encode('A weft'))).toEqual([weft]);
    expect(await textsOf(['The warp', 'A weft'], { n: 2 })).toEqual([warp, warp, weft, weft]);
    expect(await textsOf([tokenizer.encode('The warp'), tokenizer.encode('A weft')])).toEqual([warp, weft]);
  });

  test('stream, and echo the prompt once', async () => {
    const { completions } = await connect();
    const chunks = await collect(
      completions.create({ model: language.name, prompt: 'A weft', echo: true, stream: true }),
    );
    expect(chunks.map(({ choices }) => choices[0].text).join('')).toBe(`A weft${await written('A weft')}`);
    expect(chunks.at(-1)).toMatchObject({ object: 'text_completion', choices: [{ finish_reason: 'length' }] });
  });

  test('give log-probabilities in their own shape', async () => {
    const fields = { model: language.name, prompt: 'A weft', max_tokens: 3, logit_bias: { [idsOf('x')[0]]: 100 } };
    const { logprobs } = (await (await connect()).completions.create({ ...fields, logprobs: 1 })).choices[0];
    expect(logprobs).toMatchObject({ tokens: ['x', 'x', 'x'], text_offset: [6, 7, 8] });
    const [{ x, ...likeliest }] = logprobs.top_logprobs;
    expect(x).toBe(logprobs.token_logprobs[0]);
    expect(Object.values(likeliest).map((logprob) => logprob > x)).toEqual([true]);
  });
});

describe('embeddings', () => {
  const input = ['the loom', 'warp and weft'];
  const fields = { model: embedding.name, input };
  const embedded = async (texts, options?) =>
    (await embed(embedding.model, embedding.tokenizer, texts, options)).array();
  const vectorsOf = ({ data }) => data.map((each) => Array.from(each.embedding));

  // By default the package asks for base64, and decodes it.
  test.each([undefined, 'float'])('are those of embed, with an encoding_format of %s', async (format) => {
    const reply = await (await connect()).embeddings.create({ ...fields, encoding_format: format });
    expect(vectorsOf(reply)).toEqual(await embedded(input));
    expect(reply.usage.prompt_tokens).toBe(input.flatMap((text) => embedding.tokenizer.encode(text)).length);
  });

  test('have a length of 1 when dimensions shortens them', async () => {
    const [whole] = await embedded(input);
    const [short] = vectorsOf(await (await connect()).embeddings.create({ ...fields, dimensions: 4 }));
    expect(short).toEqual(whole.slice(0, 4).map((x) => expect.closeTo(x / Math.hypot(...whole.slice(0, 4)), 5)));
  });

  test('are of a cut text only on request', async () => {
    const { embeddings } = await connect();
    const long = { ...fields, input: 'the loom '.repeat(50) };
    await expect(embeddings.create(long)).rejects.toMatchObject({ status: 400, code: 'context_length_exceeded' });
    const reply = await embeddings.create({ ...long, truncate: true });
    expect(vectorsOf(reply)).toEqual(await embedded([long.input]));
    expect(reply.usage.prompt_tokens).toBe(embedding.model.sentenceSettings.maxLength);
  });
});

test('lists the models, and finds one whose name has a slash', async () => {
  const { models } = await connect();
  expect((await models.list()).data.map(({ id }) => id)).toEqual([language.name, embedding.name]);
  expect(await models.retrieve(language.name)).toMatchObject({ id: language.name, object: 'model' });
  await expect(models.retrieve('gpt-4')).rejects.toThrow(OpenAI.NotFoundError);
});

describe('an error', () => {
  test('before a stream has its own status', async () => {
    const client = await connect();
    const create = (fields) => client.chat.completions.create({ ...ask, stream: true, ...fields });
    const tooLong = { status: 400, type: 'invalid_request_error', code: 'context_length_exceeded' };
    await expect(create({ messages: [{ role: 'user', content: 'x'.repeat(CONTEXT) }] })).rejects.toMatchObject(tooLong);
    await expect(create({ max_completion_tokens: CONTEXT })).rejects.toMatchObject(tooLong);
    await expect(create({ model: 'gpt-4' })).rejects.toMatchObject({ status: 404, code: 'model_not_found' });
    await expect(client.withOptions({ apiKey: 'wrong' }).models.list()).rejects.toThrow(OpenAI.AuthenticationError);
  });

  test('within a stream is thrown after the text so far, and neither it nor the log has the prompt', async () => {
    const logged = [];
    const script = scripted(function* () {
      yield 'So far';
      JSON.parse(messages[0].content);
    });
    const client = await connect({ language: script.language, log: (line) => logged.push(line) });
    let text = '';
    const read = async () => {
      for await (const { choices } of await client.chat.completions.create({ ...ask, stream: true }))
        text += choices[0].delta.content;
    };
    await expect(read()).rejects.toMatchObject({ type: 'server_error', message: expect.not.stringContaining('loom') });
    expect(text).toBe('So far');
    expect(logged).toEqual([expect.stringMatching(/SyntaxError\n\s+at JSON.parse/)]);
    expect(logged[0]).not.toContain('The loom');
  });
});
