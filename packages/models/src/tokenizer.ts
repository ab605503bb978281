import { Tokenizer as HubTokenizer } from '@huggingface/tokenizers';
import { ArgumentError, FormatError } from '@tensorloom/core';
import { describe } from '@tensorloom/core/backend';
import { openRepository, type RepositoryOptions } from '@tensorloom/io';

/** Turns text into token ids and back. */
export interface Tokenizer {
  /** The ids of `text`, with any special tokens that the model expects around it. */
  encode(text: string): number[];
  /** The text of `ids`. One character may span several tokens, and shows as U+FFFD until the last of them is there. */
  decode(ids: Iterable<number>): string;
}

/**
 * Loads a model's `tokenizer.json`: from a folder, the URL of one, or the Hugging Face hub.
 *
 * @example
 * const tokenizer = await loadTokenizer('openai-community/gpt2');
 * tokenizer.encode('Hello world'); // [15496, 995]
 */
export async function loadTokenizer(hubIdOrFolder: string | URL, options: RepositoryOptions = {}): Promise<Tokenizer> {
  const repository = await openRepository(hubIdOrFolder, options);
  const definition = await repository.readJson('tokenizer.json');
  const settings = (await repository.readJsonIfPresent('tokenizer_config.json')) ?? {};

  let tokenizer: HubTokenizer;
  try {
    tokenizer = new HubTokenizer(definition, settings);
  } catch (cause) {
    const reason = (cause as Error).message;
    throw new FormatError(`tokenizer.json of ${hubIdOrFolder} does not describe a tokenizer: ${reason}`, { cause });
  }

  return {
    encode(text) {
      if (typeof text !== 'string') throw new ArgumentError(`encode takes a string, but got ${typeof text}`);
      return tokenizer.encode(text).ids;
    },

    decode(ids) {
      if (typeof ids?.[Symbol.iterator] !== 'function') {
        throw new ArgumentError(`decode takes a list of ids, but got ${describe(ids)}`);
      }
      const list = [...ids];
      for (const id of list) {
        if (Number.isInteger(id) && tokenizer.id_to_token(id) !== undefined) continue;
        throw new ArgumentError(`decode: ${describe(id)} is not an id of this tokenizer`);
      }
      // The library's clean-up would drop spaces that the model wrote, such as one before a full stop.
      return list.length === 0 ? '' : tokenizer.decode(list, { clean_up_tokenization_spaces: false });
    },
  };
}
