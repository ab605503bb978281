import type { Config } from '../../model/config.js';
import { bytePairs } from './bpe.js';
import type { Definition } from './definition.js';
import { unigram } from './unigram.js';
import type { Token, Vocabulary, WordCutter } from './vocabulary.js';

/** Words repeat, so the tokens of this many are remembered. A longer word than the other limit seldom comes again. */
const [MOST_REMEMBERED, LONGEST_REMEMBERED] = [20_000, 48];

/** Older definitions do not name their kind of model. */
export function modelTypeOf({ type, vocab, merges, continuing_subword_prefix: prefix }: Definition): unknown {
  return type ?? (merges ? 'BPE' : Array.isArray(vocab) ? 'Unigram' : prefix === undefined ? 'WordLevel' : 'WordPiece');
}

export function wordCutterOf(model: Config, definition: Definition, vocabulary: Vocabulary): WordCutter {
  const cut = model.with({ type: modelTypeOf(definition) }).choice('type', {
    BPE: () => bytePairs(model, vocabulary, definition.merges),
    Unigram: () => unigram(model, vocabulary, definition.vocab),
    WordLevel: () => wordLevel(model, vocabulary),
    WordPiece: () => wordPiece(model, vocabulary),
  })();
  const remembered = new Map<string, Token[]>();
  return (word, banned) => {
    if (banned || word.length > LONGEST_REMEMBERED) return cut(word, banned);
    let tokens = remembered.get(word);
    if (!tokens) {
      if (remembered.size === MOST_REMEMBERED) remembered.clear();
      tokens = cut(word);
      // The key is a copy, since a slice of a string keeps all of that string alive.
      remembered.set([...word].join(''), tokens);
    }
    return tokens;
  };
}

function wordLevel(model: Config, vocabulary: Vocabulary): WordCutter {
  const unknown = model.text('unk_token', '<unk>');
  return (word, banned) => [
    { id: vocabulary.find(word, banned) ?? vocabulary.idOf(unknown), start: 0, end: word.length },
  ];
}

/** Takes the longest token that fits, again and again. A word that cannot be finished so is unknown as a whole. */
function wordPiece(model: Config, vocabulary: Vocabulary): WordCutter {
  const [unknown, prefix] = [model.text('unk_token', '[UNK]'), model.text('continuing_subword_prefix', '##')];
  const mostCharacters = model.size('max_input_chars_per_word', 100, Number.MAX_SAFE_INTEGER);

  const longestAt = (word: string, start: number, banned?: ReadonlySet<number>): Token | undefined => {
    for (let end = Math.min(word.length, start + vocabulary.longest); end > start; end--) {
      const id = vocabulary.find((start > 0 ? prefix : '') + word.slice(start, end), banned);
      if (id !== undefined) return { id, start, end };
    }
    return undefined;
  };
  return (word, banned) => {
    const isTooLong =
      word.length > mostCharacters && [...word.slice(0, 2 * mostCharacters + 1)].length > mostCharacters;
    const tokens: Token[] = [];
    for (let start = 0; start < word.length; ) {
      const token = isTooLong ? undefined : longestAt(word, start, banned);
      if (!token) return [{ id: vocabulary.idOf(unknown), start: 0, end: word.length }];
      tokens.push(token);
      start = token.end;
    }
    return tokens;
  };
}
