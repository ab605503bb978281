import type { Tokenizer as HubTokenizer } from '@huggingface/tokenizers';
import { ArgumentError, FormatError } from '@tensorloom/core';
import { checkRules, describe, isWhole, RULES } from '@tensorloom/core/toolkit';
import type { Repository, RepositorySource } from '@tensorloom/io';
import { openModelSource, type SourceOptions } from '../gguf/source.js';
import { Config } from '../model/config.js';
import { type ChatMessage, type ChatOptions, loadChatTemplate } from './chat-template.js';
import { applySettings, IGNORED_SETTINGS, prepareText } from './definition.js';
import { mendSteps } from './steps.js';
import { chatEncoder } from './typed-tokens.js';

/** Options of {@link Tokenizer.encode}. */
export interface EncodeOptions {
  /** Whether to add the special tokens that the model expects around a text. Default: `true`. */
  addSpecialTokens?: boolean;
  /** Cuts a longer text to this many tokens. The added ones count, and stay. */
  maxLength?: number;
}

/** Options of {@link Tokenizer.decode}. */
export interface DecodeOptions {
  /** Default: `false`. */
  skipSpecialTokens?: boolean;
}

/** Turns text into token ids and back. */
export interface Tokenizer {
  /** The ids of `text`. A special token that is spelled out in it becomes that token. */
  encode(text: string, options?: EncodeOptions): number[];
  encode(text: string): number[];
  /** The text of `ids`. One character may span several tokens, and shows as U+FFFD until the last of them is there. */
  decode(ids: Iterable<number>, options?: DecodeOptions): string;
  decode(ids: Iterable<number>): string;
}

/** A tokenizer that also knows how its model spells a conversation. */
export interface ChatTokenizer extends Tokenizer {
  /** The text of a conversation. A model without a chat template is a `FormatError`. */
  applyChatTemplate(messages: readonly ChatMessage[], options?: ChatOptions): string;
  /** The ids of that text, which has its special tokens already. One that a message spells out stays text. */
  encodeChat(messages: readonly ChatMessage[], options?: ChatOptions): number[];
}

/**
 * Loads a model's `tokenizer.json`: from a folder, the URL of one, or the Hugging Face hub. A GGUF file's tokenizer is
 * read from its header, by a path or URL that ends in `.gguf` or by `file`.
 *
 * @example
 * const tokenizer = await loadTokenizer('openai-community/gpt2');
 * tokenizer.encode('Hello world'); // [15496, 995]
 */
export async function loadTokenizer(
  hubIdOrFolder: RepositorySource,
  options: SourceOptions = {},
): Promise<ChatTokenizer> {
  const repository = await openModelSource(hubIdOrFolder, options);
  return repository.together(() => readTokenizer(repository));
}

async function readTokenizer(repository: Repository): Promise<ChatTokenizer> {
  const stored = await repository.readJson('tokenizer.json');
  const settings = (await repository.readJsonIfPresent('tokenizer_config.json')) ?? {};
  const definition = applySettings(stored, new Config(settings, `tokenizer_config.json of ${repository.name}`));

  /** The library checks little of a definition, so a fault in it may show only with some text. */
  const blamingFile = <T>(use: () => T): T => {
    try {
      return use();
    } catch (cause) {
      const reason = (cause as Error).message;
      throw new FormatError(`tokenizer.json of ${repository.name} does not describe a tokenizer: ${reason}`, { cause });
    }
  };
  // Loaded on first use, which keeps this package quick to import.
  const library = await import('@huggingface/tokenizers');
  const tokenizer = blamingFile(() => new library.Tokenizer(definition, { ...settings, ...IGNORED_SETTINGS }));
  blamingFile(() => mendSteps(tokenizer, definition));
  const idsOf = (text: string, addSpecialTokens: boolean): number[] =>
    blamingFile(() => {
      const prepared = prepareText(text, definition.normalizer);
      const { ids, tokens } = tokenizer.encode(prepared, { add_special_tokens: addSpecialTokens });
      const lost = ids.findIndex((id: unknown) => !isWhole(id, 0));
      if (lost >= 0) throw new Error(`it has no id for the token ${describe(tokens[lost])}`);
      return ids;
    });
  const applyChatTemplate = await loadChatTemplate(repository, settings, repository.name);
  const encodeChat = blamingFile(() => chatEncoder(tokenizer, (text) => idsOf(text, false)));

  return {
    applyChatTemplate,
    encodeChat: (messages, chatOptions) => encodeChat(messages, (list) => applyChatTemplate(list, chatOptions)),

    encode(text: string, given?: EncodeOptions) {
      const chosen = unlessIndex(given);
      checkRules('encode', chosen, { addSpecialTokens: RULES.flag, maxLength: RULES.count });
      if (typeof text !== 'string') throw new ArgumentError(`encode takes a string, but got ${typeof text}`);
      const { addSpecialTokens = true, maxLength = Number.POSITIVE_INFINITY } = chosen;
      const ids = idsOf(text, addSpecialTokens);
      if (ids.length <= maxLength) return ids;

      const { before, after } = addSpecialTokens ? countAddedTokens(tokenizer) : { before: 0, after: 0 };
      if (maxLength < before + after) {
        throw new ArgumentError(`encode: a maxLength of ${maxLength} has no room for ${before + after} special tokens`);
      }
      return ids.toSpliced(settings.truncation_side === 'left' ? before : maxLength - after, ids.length - maxLength);
    },

    decode(ids: Iterable<number>, given?: DecodeOptions) {
      const chosen = unlessIndex(given);
      checkRules('decode', chosen, { skipSpecialTokens: RULES.flag });
      if (typeof ids?.[Symbol.iterator] !== 'function') {
        throw new ArgumentError(`decode takes a list of ids, but got ${describe(ids)}`);
      }
      const list = [...ids];
      for (const id of list) {
        if (Number.isInteger(id) && tokenizer.id_to_token(id) !== undefined) continue;
        throw new ArgumentError(`decode: ${describe(id)} is not an id of this tokenizer`);
      }
      // The library's clean-up would drop spaces that the model wrote, such as one before a full stop.
      const how = { clean_up_tokenization_spaces: false, skip_special_tokens: chosen.skipSpecialTokens };
      return list.length === 0 ? '' : blamingFile(() => tokenizer.decode(list, how));
    },
  };
}

/** `texts.map(tokenizer.encode)` passes an index where the options stand. The overloads without options allow for it. */
function unlessIndex<Options extends object>(options: Options | undefined): Partial<Options> {
  return options === undefined || typeof options === 'number' ? {} : options;
}

function countAddedTokens(tokenizer: HubTokenizer): { before: number; after: number } {
  const text = '\0';
  const tokens: string[] = tokenizer.post_processor?.([text], null, true).tokens ?? [text];
  return { before: tokens.indexOf(text), after: tokens.length - 1 - tokens.indexOf(text) };
}
