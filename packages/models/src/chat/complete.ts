import { ArgumentError, LimitError } from '@tensorloom/core';
import { describe, isList } from '@tensorloom/core/toolkit';
import { readIds } from '../generation/options.js';
import type { LanguageModel } from '../model/language-model.js';
import type { Seq2SeqModel } from '../model/seq2seq-model.js';
import type { ChatTokenizer } from '../text/tokenizer.js';
import { type CompleteOptions, checkCall, type TokenSource } from './options.js';
import { encodePrompt } from './prompt.js';
import { type Reply, StreamedReply } from './reply.js';
import { answerSchema, grammarOf, respond } from './respond.js';
import { maxLengthOf, modelOf } from './write.js';

/**
 * Continues a text, or its token ids, with no chat template. The reply does not repeat the prompt.
 * A seq2seq model takes the prompt as its input.
 *
 * @example
 * const tokenizer = await loadTokenizer('HuggingFaceTB/SmolLM2-135M-Instruct');
 * const { text } = await complete(model, tokenizer, 'Once upon a time', { maxTokens: 40, stop: '\n' }).result;
 */
export function complete(
  modelOrEngine: LanguageModel | Seq2SeqModel | TokenSource,
  tokenizer: ChatTokenizer,
  prompt: string | Iterable<number>,
  options: CompleteOptions = {},
): Reply {
  return new StreamedReply((draft, signal) => {
    checkCall('complete', modelOrEngine, tokenizer, options);
    const grammar = grammarOf(answerSchema('complete', options));
    const model = modelOf(modelOrEngine);
    const ids = idsOf(prompt, tokenizer, model.vocabSize, maxLengthOf(modelOrEngine));
    // Decoded by themselves, the new ids could lose the space before their first word.
    const decoder = tokenizer.decodeStream({ after: 'createCache' in model ? ids : [], skipSpecialTokens: true });
    return respond(
      'complete',
      modelOrEngine,
      tokenizer,
      { prompt: ids, decoder, grammar },
      { ...options, signal },
      draft,
    );
  }, options?.signal);
}

function idsOf(
  prompt: string | Iterable<number>,
  tokenizer: ChatTokenizer,
  vocabSize: number,
  limit: number,
): number[] {
  if (typeof prompt === 'string') {
    // One token too many is enough to refuse a text, however long it is.
    const ids = encodePrompt(tokenizer, prompt, { maxLength: limit + 1 });
    if (ids.length > limit)
      throw new LimitError(`complete: the prompt has more than the ${limit} tokens that fit; shorten it`);
    return ids;
  }
  if (isList(prompt)) return readIds('the prompt', prompt, vocabSize);
  throw new ArgumentError(`complete: the prompt must be a string or a list of token ids, not ${describe(prompt)}`);
}
