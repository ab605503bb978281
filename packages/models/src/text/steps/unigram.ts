import type { Config } from '../../model/config.js';
import { widthAt } from './aligned.js';
import type { Token, Vocabulary, WordCutter } from './vocabulary.js';

/** How much less likely than the rarest token SentencePiece takes an unknown character to be. */
const UNKNOWN_PENALTY = 10;

/** Finds the tokens whose scores add up to the most, by Viterbi's algorithm. */
export function unigram(model: Config, vocabulary: Vocabulary, vocab: unknown): WordCutter {
  const scores: number[] = Array.isArray(vocab) ? vocab.map((entry) => entry[1]) : [Number.NaN];
  if (!scores.every(Number.isFinite)) vocabulary.refuse('its vocab does not give each token a score');
  const unknownScore = scores.reduce((least, score) => Math.min(least, score), Infinity) - UNKNOWN_PENALTY;
  const [unknown = -1] = model.ids('unk_id') ?? [];
  const fallsBack = model.flag('byte_fallback', false);
  // The length of the longest token that starts with each unit, which is short in most scripts.
  const reach = new Uint32Array(0x10000);
  for (const token of vocabulary.ids.keys()) {
    reach[token.charCodeAt(0)] = Math.max(reach[token.charCodeAt(0)], token.length);
  }

  const bestPath = (word: string, banned?: ReadonlySet<number>) => {
    // For each end, the best total up to it, and the last token on the way there.
    const totals: number[] = Array(word.length + 1).fill(-Infinity);
    const lasts: Token[] = Array(word.length + 1);
    const offer = (id: number, start: number, end: number, score: number) => {
      if (totals[start] + score <= totals[end]) return;
      totals[end] = totals[start] + score;
      lasts[end] = { id, start, end };
    };
    totals[0] = 0;
    for (let start = 0; start < word.length; start += widthAt(word, start)) {
      const first = start + widthAt(word, start);
      const limit = Math.max(first, Math.min(word.length, start + reach[word.charCodeAt(start)]));
      for (let end = first; end <= limit; end++) {
        const id = vocabulary.find(word.slice(start, end), banned);
        if (id !== undefined) offer(id, start, end, scores[id]);
        else if (end === first) offer(unknown, start, end, unknownScore);
      }
    }
    const path: Token[] = [];
    for (let end = word.length; end > 0; end = lasts[end].start) {
      const fused = lasts[end].id === unknown && path.at(-1)?.id === unknown ? path.pop() : undefined;
      path.push(fused ? { ...lasts[end], end: fused.end } : lasts[end]);
    }
    return path.reverse();
  };

  return (word, banned) =>
    bestPath(word, banned).flatMap((token) => {
      if (token.id !== unknown) return token;
      const bytes = fallsBack ? vocabulary.byteIdsOf(word.slice(token.start, token.end)) : undefined;
      if (!bytes && unknown < 0) vocabulary.refuse('it has no unk_id for a character that its vocab lacks');
      return bytes?.map((id) => ({ ...token, id })) ?? token;
    });
}
