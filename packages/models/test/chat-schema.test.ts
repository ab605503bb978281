import { cpu } from '@tensorloom/backend-cpu';
import { defaultDevice, init, registerBackend, where } from '@tensorloom/core';
import { chat, complete, loadModel, loadTokenizer } from '@tensorloom/models';
import { describe, expect, test } from 'vitest';
import { babbling, HELLO, qwen } from './chat-sources.js';
import { fixture, LLAMA, refusal } from './checkpoints.js';
import { fromCase } from './tokenizer-folders.js';

registerBackend(cpu());
await init();

const object = (properties) => ({ type: 'object', properties, required: Object.keys(properties) });
const CLOTH = object({
  name: { type: 'string', minLength: 2, maxLength: 5 },
  weave: { enum: ['plain twill', 'sergé', '綾織 🧵'] },
  threads: { type: 'array', items: { type: 'integer', minimum: -5, maximum: 120 }, minItems: 1, maxItems: 3 },
  code: { type: 'string', pattern: '^[A-C]\\d{2}$' },
});

function expectCloth({ text, finishReason }) {
  const { name, weave, threads, code, ...others } = JSON.parse(text);
  expect([finishReason, others]).toEqual(['stop', {}]);
  expect([name, code, threads.length].join('|')).toMatch(/^.{2,5}\|[A-C]\d\d\|[1-3]$/su);
  expect(CLOTH.properties.weave.enum).toContain(weave);
  expect(threads.filter((each) => !Number.isInteger(each) || each < -5 || each > 120)).toEqual([]);
}

const write = (jsonSchema, options, wish) =>
  chat(babbling(qwen, { wish }), qwen, HELLO, { jsonSchema, ...options }).result;

test.for([
  ['byte-level', () => fromCase('Qwen2')],
  ['SentencePiece', () => fromCase('Llama 2')],
  ['Gemma', () => fromCase('Gemma')],
  ['byte-level GGUF', () => loadTokenizer(fixture('gguf/byte-level.gguf'))],
  ['SentencePiece GGUF', () => loadTokenizer(fixture('gguf/pieces.gguf'))],
])('whatever tokens of a %s tokenizer are drawn, the text fits the schema', async ([, load]) => {
  const tokenizer = await load();
  const engine = babbling(tokenizer, { stopTokens: [tokenizer.specialIds.all[0]] });
  for (let seed = 0; seed < 6; seed++)
    expectCloth(await complete(engine, tokenizer, 'a', { jsonSchema: CLOTH, seed }).result);
});

test('replies at the same time each get what they would get alone', async () => {
  const start = (seed) => write(seed % 3 ? CLOTH : { type: 'array', items: { type: 'boolean' } }, { seed });
  const seeds = [...Array(12).keys()];
  const together = await Promise.all(seeds.map(start));
  for (const seed of seeds) expect(together[seed]).toEqual(await start(seed));
});

test.for([
  [{}, '[1.5, null, {"a": "\\né"}]'],
  [{ type: 'object' }, '{"a":1,"b": {}}'],
  [{ ...object({ a: {} }), additionalProperties: true }, '{"a": 1, "b": 2}'],
  [{ allOf: [object({ a: {} }), object({ b: {} })] }, '{"a": 1, "b": 2}'],
  [{ properties: { a: {} }, required: ['b'] }, '{"b": 2}'],
  [
    { properties: { not: { $ref: '#' } }, title: 'A', 'x-order': 1, propertyNames: { type: 'string' } },
    '{"not": {"not": 1}}',
  ],
  [{ type: 'integer' }, '12345'],
  [
    { oneOf: [{ $ref: '#/$defs/A' }, object({ tag: { const: 2 } })], $defs: { A: object({ tag: { const: 1 } }) } },
    '{"tag": 1}',
  ],
])('%j lets the model write %s', async ([schema, wish]) => {
  expect((await write(schema, {}, `${wish}<|im_end|>`)).text).toBe(wish);
});

test.for([
  [{ $schema: 'http://json-schema.org/draft-04/schema#', const: 1 }, '2', /^1$/],
  [{ properties: { a: { const: 1 } }, type: 'object' }, '{"\\u0061": 2}', /^\{("a": ?1)?\}$/],
  [{ type: 'number', exclusiveMinimum: 0, maximum: 0.05 }, '0<|im_end|>', /^0\.0+[1-9]/],
  [{ type: 'number', minimum: -1.5, exclusiveMaximum: -1 }, '-1<|im_end|>', /^-1\.0*[1-9]/],
  [{ type: 'string', format: 'time' }, '"10:20:60Z"', /^"10:20:[0-5]/],
  [object({}), '{"a": 1}', /^\{ ?\}$/],
  [{ type: 'null', 'x-guidance': { whitespace_flexible: true } }, '   ', /^null$/],
])('%j does not let it write %s', async ([schema, wish, expected]) => {
  expect((await write(schema, {}, wish)).text).toMatch(expected);
});

describe('with a real model', async () => {
  const [model, tokenizer] = [await loadModel(LLAMA), await loadTokenizer(LLAMA)];
  const reply = (options) => chat(model, tokenizer, HELLO, options).result;

  test('the text fits, or says that it was cut, and no tensor is left', async () => {
    const cut = await reply({ jsonSchema: CLOTH, maxTokens: 3 });
    expect([cut.finishReason, '{"name"'.startsWith(cut.text)]).toEqual(['length', true]);
    await reply({ jsonSchema: { type: 'null' } });
    const before = defaultDevice().stats().liveTensors;
    expectCloth(await reply({ jsonSchema: CLOTH, seed: 1 }));
    expect(defaultDevice().stats().liveTensors).toBe(before);
  });

  test("the caller's processLogits chooses among what the schema allows", async () => {
    const jsonSchema = { enum: [1, 2, 3] };
    const { text } = await reply({ jsonSchema });
    expect(await reply({ jsonSchema, processLogits: async () => {} })).toMatchObject({ text });
    const reverse = (logits) => where(logits.greater(-Infinity), logits.mul(-1), logits);
    const other = await reply({ jsonSchema, processLogits: reverse });
    expect(['1', '2', '3'].filter((each) => each !== text)).toContain(other.text);
  });
});

const circular = {};
circular.items = circular;
const nested = (depth) => (depth === 0 ? {} : { items: nested(depth - 1) });

test.for([
  [object({ a: { uniqueItems: true } }), /at #\/properties\/a, the keyword "uniqueItems"/],
  [{ $schema: 'http://json-schema.org/draft-07/schema#', dependentRequired: {} }, /"dependentRequired"/],
  [{ maxlength: 3 }, /"maxlength"/],
  [{ contentEncoding: 'base64' }, /"contentEncoding"/],
  [{ type: 'integer', format: 'int32' }, /format "int32"/],
  [{ minProperties: 2 }, /minProperties/],
  [{ oneOf: [{ type: 'integer' }, { type: 'number' }] }, /oneOf .* use anyOf$/],
  [{ oneOf: [object({ tag: { const: 1 } }), object({ tag: { const: 1 }, b: {} })] }, /oneOf .* use anyOf$/],
  [{ type: 'string', pattern: '(?=a)b' }, /look-ahead/],
  [{ type: 'string', minLength: 5, maxLength: 2 }, /Unsatisfiable/],
  [{ type: 'text' }, /enforced: Invalid type: text$/],
  [{ $ref: '#' }, /no text/],
  [{ $ref: '#/$defs/a' }, /does not exist/],
  [{ items: 1 }, /#\/items is no schema/],
  [{ maxItems: 1e9 }, /the limit is 10000/],
  [{ description: 'a'.repeat(3e5) }, /the limit is 200000/],
  [nested(50), /nested/],
  [circular, /not plain JSON/],
  ['{}', /must be a JSON Schema/],
])('schema %# is refused before any work', async ([jsonSchema, message]) => {
  const engine = babbling(qwen);
  await expect(chat(engine, qwen, HELLO, { jsonSchema }).next()).rejects.toMatchObject(
    refusal('ArgumentError', message),
  );
  expect([engine.requests, (await write({ const: 1 })).text]).toEqual([[], '1']);
});

test('a schema is refused where the text could not keep to it', async () => {
  await expect(write({}, { stop: '}' })).rejects.toMatchObject(refusal('ArgumentError', /stop cannot go with/));
  await expect(write({}, { stopTokens: [] })).rejects.toMatchObject(refusal('ArgumentError', /needs a stop token/));
  const words = await fromCase('BERT');
  const reply = complete(babbling(words, { stopTokens: [0] }), words, 'a', { jsonSchema: {} });
  await expect(reply.result).rejects.toMatchObject(refusal('FormatError', /byte by byte/));
});
