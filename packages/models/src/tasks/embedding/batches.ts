import { ArgumentError } from '@tensorloom/core';
import type { Tokenizer } from '../../text/tokenizer.js';
import type { Settings } from './options.js';

/** A text's tokens, and its place among the texts. */
export interface Row {
  readonly index: number;
  readonly ids: readonly number[];
}

/** How many batches are tokenized at a time. More would need less padding, but keep the device waiting for longer. */
const BATCHES_AT_A_TIME = 4;

/**
 * Batches of texts of like length, so that little is padding. In each, the first row is the longest. Texts are tokenized
 * only as their turn comes, while the device works on those before them.
 */
export function* batchesOf(tokenizer: Tokenizer, texts: readonly string[], settings: Settings): Generator<Row[]> {
  const { prompt, batchSize } = settings;
  const order = [...texts.keys()].sort((a, b) => texts[b].length - texts[a].length);
  for (let start = 0; start < order.length; start += BATCHES_AT_A_TIME * batchSize) {
    const rows = order.slice(start, start + BATCHES_AT_A_TIME * batchSize).map((index) => {
      const ids = encode(tokenizer, prompt + texts[index], settings);
      if (ids.length === 0) throw new ArgumentError(`embed: text ${index} has no tokens`);
      return { index, ids };
    });
    rows.sort((a, b) => b.ids.length - a.ids.length);
    for (let first = 0; first < rows.length; first += batchSize) yield rows.slice(first, first + batchSize);
  }
}

/** How many tokens at the start of each row are left out of the pooling. */
export function countSkipped(tokenizer: Tokenizer, settings: Settings): number {
  if (settings.includePrompt || settings.prompt === '') return 0;
  const ids = encode(tokenizer, settings.prompt, settings);
  // A special token that ends the prompt alone comes after the text in a row.
  const endsInSpecial = ids.length > 0 && tokenizer.decode(ids.slice(-1), { skipSpecialTokens: true }) === '';
  return ids.length - Number(endsInSpecial);
}

function encode(tokenizer: Tokenizer, text: string, { lowerCase, maxLength }: Settings): number[] {
  return tokenizer.encode(lowerCase ? text.toLowerCase() : text, { maxLength });
}
