import { CheckError, compile, keep, scope, type Tensor, tensor } from '@tensorloom/core';
import type { KVCache } from '@tensorloom/nn';
import type { LanguageModel } from '../language-model.js';
import { checkArguments, type GenerateOptions, readPrompt, readStopTokens, tokenBudget } from './options.js';
import { NO_TOKEN, Sampler } from './sampler.js';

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
  const start = borrowed ? await borrowed[0].length.item() : 0;
  const used = start + prompt.length;
  const budget = borrowed
    ? tokenBudget(maxTokens, used, borrowed[0].maxLength, 'the cache')
    : tokenBudget(maxTokens, used, model.contextLength, "the model's context");
  if (budget === 0 && !borrowed) return;

  const sampler = new Sampler(options, model.vocabSize);
  const owned = cache === true ? model.createCache({ maxLength: used + budget }) : undefined;
  const layers = borrowed ?? owned;
  let yielded = 0;
  // A borrowed cache runs a token ahead, and a failure may leave its layers uneven. It is cut back to this.
  let kept = start;
  try {
    // The last token is fed back only for the sake of a cache that outlives this call.
    const tokens = layers
      ? decodeWithCache(model, sampler, prompt, layers, { count: budget, feedLast: !owned })
      : decodeFromScratch(model, sampler, prompt, budget);
    for await (const id of tokens) {
      signal?.throwIfAborted();
      if (id === NO_TOKEN) {
        throw new CheckError("generate: the model's logits are NaN or infinite; its weights are damaged, or overflow");
      }
      if (stopTokens.has(id)) break;
      yielded++;
      kept = used + yielded;
      yield id;
      if (signal) await nextTask();
      signal?.throwIfAborted();
    }
    kept = used + yielded;
  } finally {
    for (const layer of owned ?? []) layer.dispose();
    for (const layer of borrowed ?? []) layer.truncate(kept);
  }
}

/** Feeds each token back on the device, and queues its step while the token is still on its way to the host. */
async function* decodeWithCache(
  model: LanguageModel,
  sampler: Sampler,
  prompt: readonly number[],
  cache: readonly KVCache[],
  { count, feedLast }: { count: number; feedLast: boolean },
): AsyncGenerator<number> {
  const predict = (ids: Tensor, noise: Tensor | null) =>
    sampler.choose(model.forward(ids, { cache, lastOnly: true }), noise);
  // NO_TOKEN is fed back before the host can see it, so it is made harmless.
  const step = compile((token: Tensor, noise: Tensor | null) => predict(token.maximum(0), noise));

  let token: Tensor | undefined;
  try {
    token = keep(scope(() => predict(batchOf(prompt, model), sampler.noise(0, model.device))));
    for (let index = 1; index <= count; index++) {
      const current: Tensor = token;
      const id = current.item();
      // If the step throws, nobody waits for this read.
      id.catch(() => {});
      if (index < count || feedLast) token = keep(scope(() => step(current, sampler.noise(index, model.device))));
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
      return keep(sampler.choose(logits, sampler.noise(index, model.device)));
    });
    const id = await token.item().finally(() => token.dispose());
    sequence.push(id);
    yield id;
  }
}

function batchOf(ids: readonly number[], { device }: LanguageModel): Tensor {
  return tensor(Int32Array.from(ids), { shape: [1, ids.length], device });
}

/**
 * A backend that computes on this thread never waits, so without a pause no timer or click could abort it.
 * A message serves where a timer would be slowed down in a background tab.
 */
function nextTask(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}
