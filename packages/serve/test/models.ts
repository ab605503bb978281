// The models that the tests serve, and the ways to call them.
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { Engine, loadModel, loadTokenizer } from '@tensorloom/models';
import { serve } from '@tensorloom/serve/server';
import { afterAll, onTestFinished } from 'vitest';

export const fixture = (name) => fileURLToPath(new URL(`../../models/test/fixtures/${name}`, import.meta.url));

/** It marks calls as Qwen's templates do, and is short because the tiny tokenizer takes a token for each letter. */
const TEMPLATE = `{% if tools %}Call in <tool_call></tool_call>: {{ tools | tojson }}{% endif %}
{%- for message in messages %}<|turn|>{{ message.role }}:{{ message.content }}
  {%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}{{ eos_token }}
{%- endfor %}{% if add_generation_prompt %}<|turn|>assistant:{% endif %}`;

export const CONTEXT = 1024;

/** The tiny Llama, with that template and room for it. */
const folder = mkdtempSync(join(tmpdir(), 'tensorloom-serve-'));
afterAll(() => rmSync(folder, { recursive: true }));
cpSync(fixture('tiny-llama'), folder, { recursive: true });
const config = JSON.parse(readFileSync(join(folder, 'config.json'), 'utf8'));
writeFileSync(join(folder, 'config.json'), JSON.stringify({ ...config, max_position_embeddings: CONTEXT }));
writeFileSync(join(folder, 'chat_template.jinja'), TEMPLATE);

registerBackend(wasm({ threads: 1 }));
export const device = await init();
export const model = await loadModel(folder);
export const tokenizer = await loadTokenizer(folder);
export const engine = new Engine(model, { maxSequences: 4, cacheTokens: 2 * CONTEXT });
export const language = { name: 'weaver/tiny', engine, tokenizer };
export const embedding = {
  name: 'tiny-bert',
  model: await loadModel(fixture('tiny-bert'), { kind: 'encoder' }),
  tokenizer: await loadTokenizer(fixture('tiny-bert')),
};

export const messages = [{ role: 'user', content: 'The loom' }];
export const idsOf = (text) => tokenizer.encode(text, { addSpecialTokens: false });

/** A model with random weights never does as it is told. This one writes the texts of a script, and keeps its prompts. */
export function scripted(script) {
  const state = { prompts: [], running: 0 };
  async function* generate(ids, { signal, maxTokens }) {
    if (maxTokens === 0) return;
    state.prompts.push(tokenizer.decode(ids));
    state.running++;
    try {
      for await (const text of script({ signal, turn: state.prompts.length })) {
        for (const id of idsOf(text)) {
          signal.throwIfAborted();
          yield id;
        }
      }
    } finally {
      state.running--;
    }
  }
  return { state, language: { ...language, engine: { model, generate } } };
}

/** Serves both models on a free port of loopback, until the test ends. */
export async function start({ state, ...options } = {}) {
  const server = await serve({ language, embedding, port: 0, ...options });
  onTestFinished(() => server.close());
  return server;
}

/** A request for a handler, or for `fetch` if `path` is a whole URL. */
export function post(path, body, init = {}) {
  return new Request(new URL(path, 'http://localhost/v1/'), { method: 'POST', body: JSON.stringify(body), ...init });
}

/** The status of a refusal, beside the fields of its error. */
export async function refusalOf(answer) {
  const response = await answer;
  return { status: response.status, ...(await response.json()).error };
}

export async function collect(iterable) {
  const items = [];
  for await (const item of await iterable) items.push(item);
  return items;
}
