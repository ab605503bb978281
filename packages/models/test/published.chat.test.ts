import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { chat, loadModel, loadTokenizer } from '@tensorloom/models';
import { expect, test } from 'vitest';
import { fromHub } from './published.suite.js';

registerBackend(wasm());
await init();

test('SmolLM2 fills in a schema', { timeout: 20 * 60_000 }, async (context) => {
  const id = 'HuggingFaceTB/SmolLM2-135M-Instruct';
  const [model, tokenizer] = await fromHub(Promise.all([loadModel(id), loadTokenizer(id)]), context);
  const properties = { name: { type: 'string' }, age: { type: 'integer' }, city: { enum: ['Paris', 'Köln'] } };
  const jsonSchema = { type: 'object', properties, required: ['name', 'age', 'city'] };
  const messages = [{ role: 'user', content: 'Ada is 36 and lives in Köln. Give her name, age and city as JSON.' }];
  const { text, finishReason } = await chat(model, tokenizer, messages, { jsonSchema, maxTokens: 40 }).result;
  expect([JSON.parse(text), finishReason]).toEqual([{ name: 'Ada', age: 36, city: 'Köln' }, 'stop']);
  model.dispose();
});
