import { CheckError, compile, keep, scope, type Tensor, tensor } from '@tensorloom/core';
import type { KVCache } from '@tensorloom/nn';
import type { LanguageModel } from '../language-model.js';
import { Loan } from './loan.js';
import { checkArguments, type GenerateOptions, readPrompt, readStopTokens, tokenBudget } from './options.js';
import { inputOf, NO_TOKEN, readId, Sampler } from './sampler.js';

/** Without `maxTokens`, a cache starts with room for this many. A long context's would take gigabytes, mostly in vain. */
const FIRST_ROOM = 1024;

/**
 * Continues a prompt, and yields the new token ids one by one. However the loop ends, all that it allocated is freed.
 *
 * @example
 * const ids = [];
 * for await (const id of generate(model, tokenizer.encode('Once upon a time'), { maxTokens: 40, topP: 0.9 })) ids.push(id);
 */
export async function* generate(
  model: LanguageModel,
  promptIds: Iterable<number>,
  options: GenerateOptions = {},
): AsyncGenerator<number, void, undefined> {
  checkArguments(model, options);
  const { cache = true, maxTokens, signal } = options;
  const prompt = readPrompt(promptIds, model.vocabSize);
  const stopTokens = readStopTokens(options.stopTokens ?? model.stopTokens);
  signal?.throwIfAborted();

  const borrowed = typeof cache === 'boolean' ? undefined : cache;
  const loan = new Loan(borrowed ?? [], signal);
  // A borrowed cache runs a token ahead, and a failure may leave its layers uneven. It is cut back to this.
  let kept: number | undefined;
  try {
    kept = borrowed ? await borrowed[0].length.item() : 0;
    const used = kept + prompt.length;
    const budget = borrowed
      ? tokenBudget(maxTokens, used, borrowed[0].maxLength, 'the cache')
      : tokenBudget(maxTokens, used, model.contextLength, "the model's context");
    if (budget === 0 && !borrowed) return;

    const sampler = new Sampler(options, model.vocabSize);
    const tokens = borrowed
      ? decodeWithCache(model, sampler, prompt, borrowed, { count: budget, feedLast: true })
      : cache
        ? decodeWithOwnCache(model, sampler, prompt, { count: budget, room: maxTokens ?? FIRST_ROOM })
        : decodeFromScratch(model, sampler, prompt, budget);
    let yielded = 0;
    for await (const id of tokens) {
      signal?.throwIfAborted();
      if (id === NO_TOKEN) {
        throw new CheckError("generate: the model's logits are NaN or infinite; its weights are damaged, or overflow");
      }
      if (stopTokens.has(id)) break;
      yielded++;
      kept = used + yielded;
      loan.isPaused = true;
      yield id;
      signal?.throwIfAborted();
      loan.isPaused = false;
    }
    kept = used + yielded;
  } finally {
    loan.end(kept);
  }
}

/** A text that outgrows the `room` is read into a cache of twice its length, in one pass, as a prompt is. */
async function* decodeWithOwnCache(
  model: LanguageModel,
  sampler: Sampler,
  prompt: readonly number[],
  { count, room }: { count: number; room: number },
): AsyncGenerator<number> {
  const sequence = [...prompt];
  for (let left = count; left > 0; ) {
    const stretch = Math.min(left, left === count ? room : sequence.length);
    const cache = model.createCache({ maxLength: sequence.length + stretch });
    try {
      for await (const id of decodeWithCache(model, sampler, sequence, cache, { count: stretch, feedLast: false })) {
        sequence.push(id);
        yield id;
      }
    } finally {
      for (const layer of cache) layer.dispose();
    }
    left -= stretch;
  }
}

/**
 * Feeds each token back on the device, and queues its step while the token is still on its way to the host.
 * The last is fed back only for the sake of a cache that outlives the call.
 */
async function* decodeWithCache(
  model: LanguageModel,
  sampler: Sampler,
  prompt: readonly number[],
  cache: readonly KVCache[],
  { count, feedLast }: { count: number; feedLast: boolean },
): AsyncGenerator<number> {
  const predict = (ids: Tensor) => sampler.choose(model.forward(ids, { cache, lastOnly: true }));
  const step = compile((token: Tensor) => predict(inputOf(token)));

  let token: Tensor | undefined;
  try {
    token = keep(scope(() => predict(batchOf(prompt, model))));
    for (let index = 1; index <= count; index++) {
      const current: Tensor = token;
      const id = readId(current);
      // If the step throws, nobody waits for this read.
      id.catch(() => {});
      if (index < count || feedLast) token = keep(scope(() => step(current)));
      current.dispose();
      yield await id;
    }
  } finally {
    token?.dispose();
    step.dispose();
  }
}

async function* decodeFromScratch(
  model: LanguageModel,
  sampler: Sampler,
  prompt: readonly number[],
  count: number,
): AsyncGenerator<number> {
  const sequence = [...prompt];
  for (let index = 0; index < count; index++) {
    const token = scope(() => {
      const logits = model.forward(batchOf(sequence, model), { lastOnly: true });
      return keep(sampler.choose(logits));
    });
    const id = await readId(token).finally(() => token.dispose());
    sequence.push(id);
    yield id;
  }
}

function batchOf(ids: readonly number[], { device }: LanguageModel): Tensor {
  return tensor(Int32Array.from(ids), { shape: [1, ids.length], device });
}
