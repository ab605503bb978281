// What a request may say, and how a bad one is refused.
import { ArgumentError } from '@tensorloom/core';
import { createHandler } from '@tensorloom/serve';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { embedding, engine, language, messages, post, refusalOf } from './models.js';

const { fetch } = createHandler({ language, embedding });

const CHAT = 'chat/completions';
const GOOD = {
  [CHAT]: { messages, max_tokens: 4 },
  completions: { prompt: 'The loom', max_tokens: 4 },
  embeddings: { input: 'the loom' },
};
const send = (path, fields) => fetch(post(path, { ...GOOD[path], ...fields }));
const choicesOf = async (answer) => (await (await answer).json()).choices;

test.each([
  [CHAT, { model: null, stop: null, seed: null, n: null, tools: null, stream_options: null, response_format: null }],
  [CHAT, { user: 'me', metadata: { a: 'b' }, store: true, service_tier: 'auto', prompt_cache_key: 'k' }],
  [CHAT, { tools: [], tool_choice: 'auto', parallel_tool_calls: true, stop: [], logit_bias: {}, logprobs: false }],
  [CHAT, { tool_choice: 'none', response_format: { type: 'text' }, modalities: ['text'], top_logprobs: 0 }],
  [CHAT, { top_p: 0, temperature: 2, seed: 2 ** 63 }],
  ['completions', { best_of: 1, suffix: '', echo: false, logprobs: null, presence_penalty: 0 }],
])('%s is not changed by %j', async (path, fields) => {
  const choices = await choicesOf(send(path, fields));
  expect(choices).toHaveLength(1);
  expect(choices).toEqual(await choicesOf(send(path, {})));
});

const image = { type: 'image_url', image_url: { url: 'data:,' } };
const UNSUPPORTED = 'unsupported_parameter';

test.each([
  [CHAT, { temprature: 1 }, 'temprature', UNSUPPORTED],
  [CHAT, { reasoning_effort: 'high' }, 'reasoning_effort', UNSUPPORTED],
  [CHAT, { modalities: ['text', 'audio'] }, 'modalities', UNSUPPORTED],
  [CHAT, { functions: [{ name: 'dye' }] }, 'functions', UNSUPPORTED],
  [CHAT, { web_search_options: {} }, 'web_search_options', UNSUPPORTED],
  [CHAT, { chat_template_kwargs: { eos_token: '' } }, 'chat_template_kwargs.eos_token', UNSUPPORTED],
  [CHAT, { messages: [] }, 'messages'],
  [CHAT, { messages: [{ role: 'user' }] }, 'messages[0].content'],
  [CHAT, { messages: [{ role: 'king', content: '' }] }, 'messages[0].role'],
  [CHAT, { messages: [{ role: 'user', content: [image] }] }, 'messages[0].content[0].type'],
  [CHAT, { temperature: 3 }, 'temperature'],
  [CHAT, { max_tokens: 1.5 }, 'max_tokens'],
  [CHAT, { stream: 'true' }, 'stream'],
  [CHAT, { top_logprobs: 2 }, 'top_logprobs'],
  [CHAT, { n: 257 }, 'n'],
  [CHAT, { tools: [{ type: 'custom' }] }, 'tools[0].type'],
  [CHAT, { response_format: { type: 'yaml' } }, 'response_format.type'],
  [CHAT, { tool_choice: 'required' }, null],
  [CHAT, { logit_bias: { 99999: 1 } }, null],
  [CHAT, { response_format: { type: 'json_schema', json_schema: { schema: { type: 'colour' } } } }, null],
  ['completions', { suffix: 'end' }, 'suffix', UNSUPPORTED],
  ['completions', { best_of: 2 }, 'best_of', UNSUPPORTED],
  ['completions', { echo: true, logprobs: 1 }, 'echo', UNSUPPORTED],
  ['completions', { prompt: [] }, 'prompt'],
  ['completions', { prompt: ['fine', [99999]], stream: true }, null],
  ['embeddings', { input: [[1, 2]] }, 'input[0]'],
  ['embeddings', { input: '' }, 'input'],
  ['embeddings', { input: Array(2049).fill('a') }, 'input'],
  ['embeddings', { dimensions: 33 }, 'dimensions'],
])('%s refuses case %#, and names the field', async (path, fields, param, code = 'invalid_value') => {
  expect(await refusalOf(send(path, fields))).toMatchObject({
    status: 400,
    type: 'invalid_request_error',
    param,
    code,
  });
});

test.each([
  ['broken JSON', '{"messages": The loom'],
  ['nothing', undefined],
  ['Latin-1', Buffer.from('{"prompt": "The loom é"}', 'latin1')],
])('a body of %s is refused without being quoted', async (_, body) => {
  const refusal = await refusalOf(fetch(post('completions', {}, { body })));
  expect(refusal).toMatchObject({ status: 400, code: 'invalid_json', message: expect.not.stringContaining('loom') });
});

test('a body may start with a byte order mark', async () => {
  const body = `\uFEFF${JSON.stringify(GOOD.completions)}`;
  expect(await choicesOf(fetch(post('completions', {}, { body })))).toEqual(await choicesOf(send('completions', {})));
});

test.each([
  '"stop": DEEP',
  '"modalities": DEEP',
  '"response_format": {"type": "json_schema", "json_schema": {"schema": {"const": DEEP}}}',
  '"tools": [{"type": "function", "function": {"name": "dye", "parameters": {"const": DEEP}}}]',
])('nesting without end is the fault of the request, in %s', async (field) => {
  const body = `{"messages": ${JSON.stringify(messages)}, ${field.replace('DEEP', '['.repeat(1e5) + ']'.repeat(1e5))}}`;
  expect((await fetch(post(CHAT, {}, { body }))).status).toBe(400);
});

test('no value of any field is a fault of the server, or leaves a page taken', async () => {
  const names =
    `messages prompt input model n temperature top_p top_k min_p logit_bias seed stop stream stream_options tools
    tool_choice response_format logprobs top_logprobs echo dimensions repetition_penalty __proto__`.split(/\s+/);
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.integer({ min: -1, max: 3 }), fc.constant('\uD800'));
  const property = fc.asyncProperty(
    fc.constantFrom(...Object.keys(GOOD)),
    fc.constantFrom(...names),
    value,
    async (path, name, given) => {
      const response = await send(path, { [name]: given });
      expect(await response.text()).not.toContain('server_error');
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 400 });
  expect(engine.stats()).toMatchObject({ running: 0, waiting: 0, takenPages: 0 });
});

test('a route that does not exist, or has no model, gets 404', async () => {
  const routes = expect.stringContaining('POST /v1/chat/completions');
  expect(await refusalOf(fetch(post('responses', {})))).toMatchObject({ status: 404, message: routes });
  const missing = { status: 404, code: 'model_not_found' };
  expect(await refusalOf(send('embeddings', { model: language.name }))).toMatchObject(missing);
  expect(await refusalOf(createHandler({ embedding }).fetch(post(CHAT, GOOD[CHAT])))).toMatchObject(missing);
});

test.each([
  [{}, /give a language model/],
  [{ language: { ...language, engine: engine.model } }, /language must be \{ name, engine, tokenizer \}/],
  [{ language, apikey: 'secret' }, /apikey/],
  [{ language, maxRequests: 0 }, /maxRequests/],
  [{ language, clientTimeout: 2 ** 31 }, /clientTimeout/],
])('createHandler refuses bad options, case %#', (options, message) => {
  expect(() => createHandler(options)).toThrow(ArgumentError);
  expect(() => createHandler(options)).toThrow(message);
});
