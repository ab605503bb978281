import { CheckError, compile, keep, scope, type Tensor, tensor } from '@tensorloom/core';
import { prefetch } from '@tensorloom/core/toolkit';
import type { KVCache } from '@tensorloom/nn';
import type { LanguageModel } from '../model/language-model.js';
import { Loan } from './loan.js';
import { checkArguments, type GenerateOptions, readPrompt, readStopTokens, tokenBudget } from './options.js';
import { NO_TOKEN, readId, Sampler } from './sampler.js';
import { cacheLengthFor, stepOf } from './step.js';

/** Without `maxTokens`, a cache starts with room for this many. A long context's would take gigabytes, mostly in vain. */
const FIRST_ROOM = 1024;

/**
 * Continues a prompt, and yields the new token ids one by one. However the loop ends, all its tensors are freed.
 * A model from `loadModel` keeps its compiled step for the next call.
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
    kept = await loan.begin();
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
    const untilReread = (model.rereadsAfter ?? Infinity) + 1 - sequence.length;
    const stretch = Math.min(left, left === count ? room : sequence.length, untilReread > 0 ? untilReread : left);
    const cache = model.createCache({ maxLength: cacheLengthFor(model, sequence.length + stretch) });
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
  const step = stepOf(model, cache);
  // It is compiled apart, so that the model's step serves any settings.
  const choose = compile((logits: Tensor) => sampler.choose(logits));
  const predict = (logits: () => Tensor) => keep(scope(() => choose(logits())));

  let token: Tensor | undefined;
  let fetched: Promise<unknown> | undefined;
  try {
    token = predict(() => model.forward(batchOf(prompt, model), { cache, lastOnly: true }));
    for (let index = 1; index <= count; index++) {
      const current: Tensor = token;
      const id = readId(current);
      // If the step throws, nobody waits for this read.
      id.catch(() => {});
      if (index < count || feedLast) token = predict(() => step(current));
      if (index < count) fetched = prefetch(token);
      current.dispose();
      yield await id;
    }
  } finally {
    await fetched;
    token?.dispose();
    step.dispose();
    choose.dispose();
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
