import { checkRules, RULES, type Rule } from '@tensorloom/core/toolkit';
import type { ChatTokenizer, DecodeStream } from '../text/tokenizer.js';

/** Is given the ids of a prompt, then each new id as it comes, and is told of the end. Ids come as a batch of one row. */
export interface Streamer {
  put(ids: bigint[][]): void;
  end(): void;
}

export const STREAMER: Rule = [
  'a TextStreamer, or an object with put and end',
  (value) => typeof Object(value).put === 'function' && typeof Object(value).end === 'function',
];

/** Options of a {@link TextStreamer}. */
export interface TextStreamerOptions {
  /** Default: `false`. */
  skip_prompt?: boolean;
  /** Default: `true`. */
  skip_special_tokens?: boolean;
  /** Gets each piece of text, in whole characters. Default: writes it to Node's standard output. */
  callback_function?: (text: string) => void;
  /** Gets the ids too. */
  token_callback_function?: (ids: bigint[]) => void;
}

declare const process: { stdout: { write(text: string): void } };

/**
 * Hands over a pipeline's text while it is written. It serves one call at a time.
 *
 * @example
 * const write = await pipeline('text-generation', 'openai-community/gpt2');
 * await write('Once upon a time', { streamer: new TextStreamer(write.tokenizer, { skip_prompt: true }) });
 */
export class TextStreamer implements Streamer {
  readonly #tokenizer: ChatTokenizer;
  readonly #options: TextStreamerOptions;
  #stream: DecodeStream | undefined;

  constructor(tokenizer: ChatTokenizer, options: TextStreamerOptions = {}) {
    const { flag, callback } = RULES;
    checkRules(
      'TextStreamer',
      { tokenizer, ...options },
      {
        tokenizer: ["a pipeline's tokenizer", (value) => typeof Object(value).decodeStream === 'function'],
        skip_prompt: flag,
        skip_special_tokens: flag,
        callback_function: callback,
        token_callback_function: callback,
      },
    );
    this.#tokenizer = tokenizer;
    this.#options = { ...options };
  }

  put([batch]: bigint[][]): void {
    const { skip_prompt: skipsPrompt, skip_special_tokens: skipSpecialTokens = true } = this.#options;
    const ids = batch.map(Number);
    const isSkipped = skipsPrompt && !this.#stream;
    const stream = this.#stream ?? this.#tokenizer.decodeStream({ skipSpecialTokens, after: isSkipped ? ids : [] });
    this.#stream = stream;
    if (isSkipped) return;
    this.#options.token_callback_function?.(batch);
    this.#write(ids.map((id) => stream.push(id)).join(''));
  }

  end(): void {
    const rest = this.#stream?.flush() ?? '';
    this.#stream = undefined;
    this.#write(rest);
  }

  #write(text: string): void {
    const { callback_function: write = (piece) => process.stdout.write(piece) } = this.#options;
    if (text !== '') write(text);
  }
}
