import { ArgumentError, LimitError } from '@tensorloom/core';
import { checkRules, describe, isList, isWhole, RULES, type Rule } from '@tensorloom/core/toolkit';
import { KVCache } from '@tensorloom/nn';
import type { LanguageModel } from '../model/language-model.js';

/** Options of {@link generate}. */
export interface GenerateOptions {
  /** The most tokens to yield. They and the prompt must fit in the context. Default: as many as fit. */
  maxTokens?: number;
  /** 0 is greedy; more is more random. Default: 0, or 1 if `topK`, `topP` or `seed` is given. */
  temperature?: number;
  /** Samples from the likeliest `topK` tokens alone. */
  topK?: number;
  /** Samples from the fewest likeliest tokens whose probabilities, after `topK`, add up to `topP`. */
  topP?: number;
  /** Makes sampling repeatable. Without it, sampling follows `manualSeed`. */
  seed?: number;
  /** Ids that end the text and are not yielded. Default: the model's own. */
  stopTokens?: Iterable<number>;
  /**
   * `true` (the default) keeps keys and values for this call, and `false` computes the whole sequence for each token.
   * With the result of `model.createCache()`, the prompt follows what that holds; when the loop ends, it also holds the
   * prompt and every token yielded. Until then, another loop that is given it throws an `ArgumentError`.
   */
  cache?: boolean | readonly KVCache[];
  /** Ends the loop by throwing the signal's reason. */
  signal?: AbortSignal;
}

const OPTIONS: Record<keyof GenerateOptions, Rule> = {
  maxTokens: ['a whole number, 0 or more', (value) => isWhole(value, 0)],
  temperature: ['a finite number, 0 or more', (value) => Number.isFinite(value) && (value as number) >= 0],
  topK: RULES.count,
  topP: ['above 0 and at most 1', (value) => typeof value === 'number' && value > 0 && value <= 1],
  seed: ['a whole number, 0 or more', (value) => isWhole(value, 0)],
  stopTokens: ['a list of token ids', isList],
  cache: [
    'true, false or the result of model.createCache()',
    (value) =>
      typeof value === 'boolean' ||
      (Array.isArray(value) && value.length > 0 && value.every((layer) => layer instanceof KVCache)),
  ],
  signal: RULES.signal,
};

export function checkArguments(model: LanguageModel, options: GenerateOptions): void {
  if (typeof model?.forward !== 'function' || !('createCache' in model || 'stopTokens' in model)) {
    throw new ArgumentError(`generate: expected a language model from \`await loadModel(id)\`, not ${describe(model)}`);
  }
  checkRules('generate', options, OPTIONS);
}

export function readPrompt(promptIds: Iterable<number>, vocabSize: number): number[] {
  if (!isList(promptIds)) {
    throw new ArgumentError('generate: the prompt must be a list of token ids, such as tokenizer.encode(text) gives');
  }
  const prompt = [...promptIds];
  if (prompt.length === 0) throw new ArgumentError('generate: the prompt is empty, and needs at least one token');
  for (const id of prompt) {
    if (isWhole(id, 0) && id < vocabSize) continue;
    throw new ArgumentError(`generate: the prompt holds ${describe(id)}, but token ids go from 0 to ${vocabSize - 1}`);
  }
  return prompt;
}

export function readStopTokens(stopTokens: Iterable<number>): Set<number> {
  const ids = new Set(stopTokens);
  for (const id of ids) {
    if (!isWhole(id, 0)) throw new ArgumentError(`generate: stopTokens holds ${describe(id)}, not a token id`);
  }
  return ids;
}

/** How many tokens to make. Too many is an error now, not a text that is later cut short without a word. */
export function tokenBudget(maxTokens: number | undefined, used: number, capacity: number, place: string): number {
  const room = capacity - used;
  if (room >= (maxTokens ?? 1)) return maxTokens ?? room;
  throw new LimitError(
    room > 0
      ? `generate: ${used} tokens and a maxTokens of ${maxTokens} do not fit in ${place} of ${capacity}; at most ${room} more do`
      : `generate: ${used} tokens leave no room in ${place} of ${capacity}; shorten the prompt`,
  );
}
