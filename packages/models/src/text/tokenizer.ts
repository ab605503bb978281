import type { ChatOptions, TemplateMessage } from './chat-template.js';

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

/** Options of {@link ChatTokenizer.encodeBatch}. */
export interface EncodeBatchOptions extends EncodeOptions {
  /** A second text for each, such as the passage that goes with a query. */
  pairs?: readonly string[];
  /** Which text of a pair is cut. Default: `'longestFirst'`. Given without `maxLength`, it cuts to the tokenizer's own. */
  truncation?: 'longestFirst' | 'onlyFirst' | 'onlySecond';
  /** Whether to give each token's place in its text. Default: `false`. */
  offsets?: boolean;
}

/** A row for each text, padded to the longest. */
export interface EncodedBatch {
  ids: number[][];
  /** 1 for a token, and 0 for padding. */
  attentionMask: number[][];
  /** Which text of a pair each token belongs to. All are 0 for a model that is not told. */
  tokenTypeIds: number[][];
  /** `text.slice(start, end)` is what a token came from. Padding and the tokens around a text have `[0, 0]`. */
  offsets?: [number, number][][];
}

/** Options of {@link ChatTokenizer.encodeWindows}. */
export interface EncodeWindowsOptions {
  /** A second text. It is then the one that is cut, and each window has all of the first. */
  pair?: string;
  /** The most tokens in a window, the special ones included. Default: the tokenizer's `maxLength`. */
  maxLength?: number;
  /** How many tokens of the cut text a window shares with the one before. Default: 0. */
  stride?: number;
}

/** A model's input for one part of a long text. */
export interface EncodedWindow {
  ids: number[];
  tokenTypeIds: number[];
  /** Each token's place in the whole of its text, or `[0, 0]` for those around the texts. */
  offsets: [number, number][];
  /** Whether each token is of the text or of its pair, or `null` for those around them. */
  sequenceIds: (0 | 1 | null)[];
  /** Which word of its text each token is part of. */
  wordIds: (number | null)[];
}

/** Options of {@link ChatTokenizer.decodeStream}. */
export interface DecodeStreamOptions extends DecodeOptions {
  /** The ids that the stream goes on from, such as a prompt. Their text is not given, but a space that follows it is. */
  after?: readonly number[];
}

/** Decodes ids as they come. Its pieces add up to what `decode` gives for them all. */
export interface DecodeStream {
  /** The text that this id settles, in whole characters. It may be none. */
  push(id: number): string;
  /** The text that is still held back, for when no more ids will come. The stream then starts anew. */
  flush(): string;
}

/** The ids of the special tokens that a tokenizer has. */
export interface SpecialIds {
  readonly bos?: number;
  readonly eos?: number;
  readonly pad?: number;
  readonly unk?: number;
  readonly cls?: number;
  readonly sep?: number;
  readonly mask?: number;
  /** Those above, and all others. */
  readonly all: readonly number[];
}

/** What `loadTokenizer` gives: a tokenizer that also knows its vocabulary, its model's inputs and its conversations. */
export interface ChatTokenizer extends Tokenizer {
  /** The id of each token, the added ones included. */
  readonly vocabulary: ReadonlyMap<string, number>;
  readonly specialIds: SpecialIds;
  /** The most tokens that the model takes, by `model_max_length`, or `Infinity`. */
  readonly maxLength: number;
  readonly hasChatTemplate: boolean;
  /** A token as the vocabulary spells it, or `undefined` if none has this id. */
  tokenOf(id: number): string | undefined;
  /** A model's input for several texts or pairs. */
  encodeBatch(texts: readonly string[], options?: EncodeBatchOptions): EncodedBatch;
  /** A model's inputs for a text of any length, in windows that overlap. */
  encodeWindows(text: string, options?: EncodeWindowsOptions): EncodedWindow[];
  /** Starts a stream that decodes ids as they come. */
  decodeStream(options?: DecodeStreamOptions): DecodeStream;
  /** The text of a conversation. A model without a chat template is a `FormatError`. */
  applyChatTemplate(messages: readonly TemplateMessage[], options?: ChatOptions): string;
  /** The ids of that text, which has its special tokens already. One that a message or a variable spells out stays text. */
  encodeChat(messages: readonly TemplateMessage[], options?: ChatOptions): number[];
}
