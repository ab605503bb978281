import { ArgumentError } from '@tensorloom/core';
import type { Tokenizer } from '../../text/tokenizer.js';
import type { Settings } from './options.js';

/** Texts that go through the model together. */
export interface Batch {
  /** Their places among all the texts, in rising order. */
  readonly indices: readonly number[];
  /** `[texts, columns]`, padded at the end of each row. */
  readonly ids: Int32Array;
  readonly columns: number;
  readonly lengths: Int32Array;
}

interface Row {
  readonly index: number;
  readonly ids: readonly number[];
}

/** A batch is picked from the texts of up to this many. They are ordered by characters, which only roughly tell their tokens. */
const BATCHES_AHEAD = 4;

/** What one more batch costs, counted in tokens. A CPU reads the weights once more, and a GPU waits for the host. */
const BATCH_COST = { cpu: 24, gpu: 1024 };

/** Batches of texts of like length. They are tokenized only as their turn comes, while the device works on those before. */
export function* batchesOf(tokenizer: Tokenizer, texts: readonly string[], settings: Settings): Generator<Batch> {
  const { prompt, batchSize, isOnGpu } = settings;
  const order = [...texts.keys()].sort((a, b) => texts[b].length - texts[a].length);
  const waiting: Row[] = [];
  let tokenized = 0;
  // The first batches look less far ahead, so that the device starts soon.
  for (let ahead = 1; tokenized < order.length || waiting.length > 0; ahead = Math.min(ahead + 1, BATCHES_AHEAD)) {
    while (tokenized < order.length && waiting.length < ahead * batchSize) {
      const index = order[tokenized++];
      const ids = encode(tokenizer, prompt + texts[index], settings);
      if (ids.length === 0) throw new ArgumentError(`embed: text ${index} has no tokens`);
      waiting.push({ index, ids });
    }
    waiting.sort((a, b) => b.ids.length - a.ids.length);
    const count = countToJoin(waiting.slice(0, batchSize), BATCH_COST[isOnGpu ? 'gpu' : 'cpu']);
    yield batchOf(waiting.splice(0, count), settings);
  }
}

/** How many of these rows, the longest first, share a batch. It ends where their padding would cost more than another. */
function countToJoin(rows: readonly Row[], batchCost: number): number {
  let padding = 0;
  for (const [count, { ids }] of rows.entries()) {
    padding += rows[0].ids.length - ids.length;
    const saved = (rows[0].ids.length - ids.length) * (rows.length - count);
    if (padding > batchCost && saved > batchCost) return count;
  }
  return rows.length;
}

function batchOf(rows: Row[], { isOnGpu, maxLength }: Settings): Batch {
  const longest = rows[0].ids.length;
  // A compiled plan serves one shape, so on a GPU there are only four lengths to a doubling.
  const grain = isOnGpu ? Math.max(8, 2 ** (Math.floor(Math.log2(longest)) - 2)) : 1;
  const columns = Math.min(Math.ceil(longest / grain) * grain, Math.max(maxLength, longest));
  const ids = new Int32Array(rows.length * columns);
  rows.sort((a, b) => a.index - b.index);
  for (const [place, row] of rows.entries()) ids.set(row.ids, place * columns);
  const lengths = Int32Array.from(rows, (row) => row.ids.length);
  return { indices: rows.map(({ index }) => index), ids, columns, lengths };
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
