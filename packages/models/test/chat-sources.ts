import { scope, tensor } from '@tensorloom/core';
import { collect } from './checkpoints.js';
import { fromFiles, recorded } from './tokenizer-folders.js';

export const HELLO = [{ role: 'user', content: 'Hello' }];

const tool = (name, parameters) => ({ type: 'function', function: { name, parameters } });
export const TOOLS = [
  tool('weather', { type: 'object', properties: { city: { enum: ['Leeds', 'Köln'] } }, required: ['city'] }),
  tool('clock'),
];

/** It writes calls as Qwen's templates do, and like them it joins a content to strings. */
const TAGGED = `
{%- for tool in tools or [] %}{{ tool | tojson + '\n' }}{% endfor %}
{%- for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content }}
  {%- for call in m.tool_calls %}
    {{- '\n<tool_call>\n' + {'name': call.function.name, 'arguments': call.function.arguments} | tojson + '\n</tool_call>' }}
  {%- endfor %}{{ '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}`;

/** It writes calls as Llama 3's templates do, and like them it takes one in a turn. */
const BARE = `
{%- for tool in tools or [] %}{{ tool | tojson + '\n' }}{% endfor %}
{%- for m in messages %}{{ '<|start|>' + m.role + '\n\n' }}
  {%- if 'tool_calls' in m %}
    {%- if m.tool_calls | length != 1 %}{{ raise_exception('One call in a turn') }}{% endif %}
    {{- {'name': m.tool_calls[0].function.name, 'parameters': m.tool_calls[0].function.arguments} | tojson }}
  {%- else %}{{ m.content }}{% endif %}{{ '<|eot_id|>' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|start|>assistant\n\n' }}{% endif %}`;

/** A byte-level tokenizer with this template and these added tokens, and no stop token of its own. */
export function tokenizerWith(template, specials, plain = []) {
  const { model } = recorded.bases.bytes;
  const step = { type: 'ByteLevel', add_prefix_space: false, use_regex: true };
  const first = Object.keys(model.vocab).length;
  const added = [...specials, ...plain].map((content, i) => ({ id: first + i, content, special: i < specials.length }));
  return fromFiles({
    'tokenizer.json': { model, pre_tokenizer: step, decoder: step, added_tokens: added },
    'tokenizer_config.json': { tokenizer_class: 'PreTrainedTokenizerFast', chat_template: template },
  });
}

const [TURNS, TAGS] = [
  ['<|im_start|>', '<|im_end|>'],
  ['<tool_call>', '</tool_call>'],
];
export const qwen = await tokenizerWith(TAGGED, TURNS, TAGS);
export const qwenWithSpecialTags = await tokenizerWith(TAGGED, [...TURNS, ...TAGS]);
export const llama3 = await tokenizerWith(BARE, ['<|start|>', '<|eot_id|>', '<|eom_id|>', '<|python_tag|>']);

/** Its vocabulary is padded, as many are. */
const modelFor = (tokenizer, stopTokens = []) => ({
  vocabSize: Math.max(...tokenizer.vocabulary.values()) + 20,
  contextLength: 4096,
  stopTokens,
  createCache() {},
});

/** An engine that chooses each token by `choose`, and keeps its requests. */
function engineOf(model, choose) {
  return {
    model,
    requests: [],
    async *generate(prompt, options) {
      this.requests.push({ prompt, options });
      const ids = [...prompt];
      for (let count = 0; count < (options.maxTokens ?? model.contextLength - prompt.length); count++) {
        const id = await choose(count, ids, options);
        if (id === undefined || options.stopTokens.includes(id)) return;
        ids.push(id);
        yield id;
      }
    },
  };
}

/** An engine that writes this text, or these pieces with no token across two of them. */
export function saying(tokenizer, text) {
  const script = [text].flat().flatMap((piece) => tokenizer.encode(piece, { addSpecialTokens: false }));
  return Object.assign(
    engineOf(modelFor(tokenizer), (count) => script[count]),
    { script },
  );
}

/** An engine that first tries to write `wish`, and then draws evenly from what `processLogits` leaves. It soon stops if it may. */
export function babbling(tokenizer, { wish = '', stopTokens } = {}) {
  const model = modelFor(tokenizer, stopTokens);
  const script = tokenizer.encode(wish, { addSpecialTokens: false });
  return engineOf(model, async (count, ids, { processLogits, stopTokens: stops, seed = 0 }) => {
    const processed = scope(() => processLogits(tensor(new Float32Array(model.vocabSize)), [...ids]));
    const logits = await processed.data();
    processed.dispose();
    if (logits[script[count]] === 0) return script[count];
    const allowed = [...logits.keys()].filter((id) => logits[id] === 0);
    const draw = Math.floor(Math.abs(Math.sin(seed * 1000 + count + 1)) * 1e9);
    return (draw % 2 === 0 ? stops.find((id) => logits[id] === 0) : undefined) ?? allowed[(draw >> 1) % allowed.length];
  });
}

/** The result of a reply, with the pieces that it came in. */
export async function read(reply) {
  const pieces = await collect(reply);
  return { ...(await reply.result), pieces };
}
