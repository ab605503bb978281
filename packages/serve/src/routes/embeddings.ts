import { shareThread } from '@tensorloom/core/toolkit';
import { embed } from '@tensorloom/models';
import { encodeBase64 } from 'hono/utils/encode';
import * as z from 'zod';
import type { Route } from '../answer.js';
import { ApiError } from '../errors.js';
import type { ServedEmbeddingModel } from '../options.js';
import { ignored, parse, requireModel, withoutNulls } from './request.js';

const MAX_TEXTS = 2048;

// A client that sends ids made them with OpenAI's tokenizer, and to this model they would be other words.
const NOT_TEXT =
  'Expected a string or a list of strings, none empty. Token ids are not taken; in LangChain, set check_embedding_ctx_length=False';

function requestSchema() {
  const text = z.string(NOT_TEXT).min(1);
  const fields = {
    model: z.string().optional(),
    input: z.union([text, z.array(text).min(1).max(MAX_TEXTS)], NOT_TEXT),
    encoding_format: z.enum(['float', 'base64']).optional(),
    dimensions: z.int().min(1).optional(),
    truncate: z.boolean().optional(),
    user: ignored(),
  };
  return withoutNulls(z.strictObject(fields));
}

/** `/v1/embeddings` */
export function embeddingsRoute(embedding?: ServedEmbeddingModel): Route {
  const schema = requestSchema();
  let lastTurn: Promise<unknown> = Promise.resolve();
  return async (body, { signal }) => {
    const { model: name, input, encoding_format: format, dimensions, truncate } = parse(schema, body);
    const served = requireModel('embedding', embedding, name);
    const texts = [input].flat();
    const tokens = await countTokens(served, texts, truncate);
    // Requests take turns, so that the device holds the batches of only one.
    const turn = lastTurn.then(() => vectorsOf(served, texts, dimensions, signal));
    lastTurn = Promise.allSettled([turn]).then(() => {});
    const data = (await turn).map((vector, index) => ({
      object: 'embedding',
      index,
      embedding: format === 'base64' ? encodeBase64(vector.buffer) : Array.from(vector),
    }));
    return {
      json: { object: 'list', data, model: served.name, usage: { prompt_tokens: tokens, total_tokens: tokens } },
    };
  };
}

/** `embed` cuts a long text without a word. The protocol refuses it, so that no client loses the end unawares. */
async function countTokens({ model, tokenizer }: ServedEmbeddingModel, texts: string[], truncate?: boolean) {
  const { maxLength, lowerCase, prompts, promptName = '' } = model.sentenceSettings;
  let total = 0;
  for (const [index, text] of texts.entries()) {
    const whole = (prompts?.[promptName] ?? '') + text;
    const { length } = tokenizer.encode(lowerCase ? whole.toLowerCase() : whole, { maxLength: maxLength + 1 });
    if (length > maxLength && !truncate) {
      const message = `Text ${index} has more than the model's ${maxLength} tokens. Split it, or send "truncate": true.`;
      throw new ApiError('context_length_exceeded', message, 'input');
    }
    total += Math.min(length, maxLength);
    await shareThread();
  }
  return total;
}

async function vectorsOf(served: ServedEmbeddingModel, texts: string[], truncateDim?: number, signal?: AbortSignal) {
  const { model, tokenizer } = served;
  // Vectors of length 1 must have that length again once they are shortened.
  const normalize = truncateDim && model.sentenceSettings.normalize ? true : undefined;
  const vectors = await embed(model, tokenizer, texts, { truncateDim, normalize, signal });
  const size = vectors.shape[1];
  const values = await vectors.data().finally(() => vectors.dispose());
  if (size < (truncateDim ?? 0)) {
    throw new ApiError('invalid_value', `dimensions: The model's vectors have only ${size}.`, 'dimensions');
  }
  return texts.map((_, row) => new Float32Array(values.subarray(row * size, (row + 1) * size) as Float32Array));
}
