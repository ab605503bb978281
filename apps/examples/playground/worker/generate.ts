import { generate as generateIds } from '@tensorloom/models';
import type { Generated } from '../protocol.js';
import type { Handler } from './job.js';
import { loadedModel } from './shelf.js';

export const generate: Handler<'generate'> = async (request, { emit, signal }) => {
  const { prompt, chat, temperature } = request;
  const { model, tokenizer } = loadedModel();
  const promptIds = chat ? tokenizer.encodeChat([{ role: 'user', content: prompt }]) : tokenizer.encode(prompt);
  const room = model.contextLength - promptIds.length;
  if (room < 1) {
    throw new Error(
      `The prompt has ${promptIds.length} tokens, and this model's context holds ${model.contextLength}.`,
    );
  }

  const maxTokens = Math.min(request.maxTokens, room);
  const seed = Math.floor(Math.random() * 2 ** 31);
  const stream = tokenizer.decodeStream({ after: promptIds });
  const start = performance.now();
  let count: Omit<Generated, 'text'> | undefined;
  try {
    for await (const id of generateIds(model, promptIds, { maxTokens, temperature, seed, signal })) {
      const seconds = (performance.now() - start) / 1000;
      count = count
        ? { ...count, tokens: count.tokens + 1, tokensPerSecond: count.tokens / (seconds - count.secondsToFirst) }
        : { tokens: 1, secondsToFirst: seconds };
      emit({ ...count, text: stream.push(id) });
    }
  } finally {
    if (count) emit({ ...count, text: stream.flush() });
  }
  if (count?.tokens !== maxTokens) return 'stop token';
  return maxTokens < request.maxTokens ? 'context' : 'limit';
};
