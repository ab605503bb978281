import { FormatError } from '@tensorloom/core';
import { describe, isWhole } from '@tensorloom/core/toolkit';
import { bytesOf } from './bytes.js';

/** A token of a word, and the units of the word that it covers. */
export interface Token {
  readonly id: number;
  readonly start: number;
  readonly end: number;
}

/** Cuts a word into tokens, without those in `banned`. */
export type WordCutter = (word: string, banned?: ReadonlySet<number>) => Token[];

/** The tokens of a definition's model. */
export class Vocabulary {
  readonly ids = new Map<string, number>();
  /** By id. There may be gaps. */
  readonly tokens: string[] = [];
  /** The length of the longest token, which bounds the search for one. */
  readonly longest: number = 0;
  readonly #file: string;

  /** A unigram model lists its tokens with their scores, and the others map them to ids. */
  constructor(vocab: unknown, file: string) {
    this.#file = file;
    if (typeof vocab !== 'object' || vocab === null) this.refuse('it has no model with a vocab');
    const isList = Array.isArray(vocab);
    const tokens: unknown[] = isList ? vocab.map((entry) => entry?.[0]) : Object.keys(vocab);
    for (const [index, token] of tokens.entries()) {
      if (typeof token !== 'string') this.refuse(`entry ${index} of its vocab is not a token with a score`);
      const id: unknown = isList ? index : Reflect.get(vocab, token);
      if (!isWhole(id, 0)) this.refuse(`it has no id for the token ${describe(token)}`);
      this.ids.set(token, id as number);
      this.tokens[id as number] = token;
      this.longest = Math.max(this.longest, token.length);
    }
  }

  find(token: string, banned?: ReadonlySet<number>): number | undefined {
    const id = this.ids.get(token);
    return id !== undefined && banned?.has(id) ? undefined : id;
  }

  idOf(token: string): number {
    return this.ids.get(token) ?? this.refuse(`it has no id for the token ${describe(token)}`);
  }

  /** SentencePiece's tokens for the bytes of a text, if it has them all. */
  byteIdsOf(text: string): number[] | undefined {
    const tokens = [...text].flatMap(bytesOf).map((byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`);
    return tokens.every((token) => this.ids.has(token)) ? tokens.map((token) => this.idOf(token)) : undefined;
  }

  refuse(reason: string): never {
    throw new FormatError(`${this.#file} does not describe a tokenizer: ${reason}`);
  }
}
