import { describe } from '@tensorloom/core/toolkit';
import type { Config } from '../../model/config.js';
import { widthAt } from './aligned.js';
import type { Token, Vocabulary, WordCutter } from './vocabulary.js';

/** Byte-pair encoding: a word starts as its characters, and the neighbours whose merge is listed first are joined first. */
export function bytePairs(model: Config, vocabulary: Vocabulary, merges: unknown): WordCutter {
  const [prefix, suffix] = [model.text('continuing_subword_prefix', ''), model.text('end_of_word_suffix', '')];
  const [unknown, fusesUnknown] = [model.text('unk_token', ''), model.flag('fuse_unk', false)];
  const [fallsBack, takesWholeWords] = [model.flag('byte_fallback', false), model.flag('ignore_merges', false)];
  const table = readMerges(merges, vocabulary, prefix);

  return (word, banned) => {
    const wholeId = takesWholeWords ? vocabulary.find(word, banned) : undefined;
    if (wholeId !== undefined) return [{ id: wholeId, start: 0, end: word.length }];

    const tokens: Token[] = [];
    let followsUnknown = false;
    for (let start = 0, end = 0; start < word.length; start = end) {
      end = start + widthAt(word, start);
      const character = (start > 0 ? prefix : '') + word.slice(start, end) + (end === word.length ? suffix : '');
      const id = vocabulary.find(character, banned);
      const ids = id !== undefined ? [id] : fallsBack ? vocabulary.byteIdsOf(character) : undefined;
      if (ids) for (const each of ids) tokens.push({ id: each, start, end });
      else if (unknown) {
        const joined = fusesUnknown && followsUnknown ? tokens.pop() : undefined;
        tokens.push({ id: vocabulary.idOf(unknown), start: joined?.start ?? start, end });
      }
      followsUnknown = !ids;
    }
    return merge(tokens, table, banned);
  };
}

interface Merges {
  rankOf(left: number, right: number): number | undefined;
  /** The id that each merge makes, by rank. */
  readonly results: readonly number[];
}

function readMerges(merges: unknown, vocabulary: Vocabulary, prefix: string): Merges {
  if (!Array.isArray(merges)) return vocabulary.refuse('its merges are not a list');
  const ranks = new Map<number, number>();
  const keyOf = (left: number, right: number) => left * size + right;
  const size = vocabulary.tokens.length;
  const results = merges.map((entry, rank) => {
    const pair: unknown = typeof entry === 'string' ? entry.split(' ') : entry;
    if (!Array.isArray(pair) || pair.length !== 2) vocabulary.refuse(`the merge ${describe(entry)} is not two tokens`);
    const [left, right] = pair as string[];
    ranks.set(keyOf(vocabulary.idOf(left), vocabulary.idOf(right)), rank);
    return vocabulary.idOf(left + right.slice(prefix.length));
  });
  return { rankOf: (left, right) => ranks.get(keyOf(left, right)), results };
}

/** A heap keeps this quick where a whole text is one word, as it is for Llama 2. */
function merge(tokens: Token[], { rankOf, results }: Merges, banned?: ReadonlySet<number>): Token[] {
  const count = tokens.length;
  // The tokens form a linked list, and one that has joined its left neighbour has no `next`.
  const [previous, next] = [tokens.map((_, i) => i - 1), tokens.map((_, i) => i + 1)];
  const rankAt = (i: number) => (i >= 0 && next[i] < count ? rankOf(tokens[i].id, tokens[next[i]].id) : undefined);
  const heap: number[] = [];
  const offer = (i: number) => {
    const rank = rankAt(i);
    if (rank !== undefined && !banned?.has(results[rank])) push(heap, rank * count + i);
  };
  for (let i = 0; i < count; i++) offer(i);

  while (heap.length > 0) {
    const least = pop(heap);
    const [rank, left] = [Math.floor(least / count), least % count];
    if (rankAt(left) !== rank) continue;
    const right = next[left];
    tokens[left] = { id: results[rank], start: tokens[left].start, end: tokens[right].end };
    next[left] = next[right];
    if (next[left] < count) previous[next[left]] = left;
    next[right] = count + 1;
    offer(previous[left]);
    offer(left);
  }
  return tokens.filter((_, i) => next[i] <= count);
}

function push(heap: number[], value: number): void {
  let place = heap.length;
  for (; place > 0 && heap[(place - 1) >> 1] > value; place = (place - 1) >> 1) heap[place] = heap[(place - 1) >> 1];
  heap[place] = value;
}

function pop(heap: number[]): number {
  const [least, last] = [heap[0], heap.pop() as number];
  let place = 0;
  for (let child = 1; child < heap.length; child = 2 * place + 1) {
    if (child + 1 < heap.length && heap[child + 1] < heap[child]) child++;
    if (heap[child] >= last) break;
    heap[place] = heap[child];
    place = child;
  }
  if (place < heap.length) heap[place] = last;
  return least;
}
