/** A text as a model sees it. */
export interface Corpus {
  text: string;
  /** Each character once, in the order of their ids. */
  alphabet: string[];
  ids: Int32Array;
}

/** Numbers the characters of a text, or without one of the built-in text. */
export function corpusOf(text = workshopDiary()): Corpus {
  const alphabet = [...new Set(text)].sort();
  const idOf = new Map(alphabet.map((character, id) => [character, id]));
  const ids = new Int32Array(text.length);
  let count = 0;
  for (const character of text) ids[count++] = idOf.get(character) as number;
  return { text, alphabet, ids: ids.subarray(0, count) };
}

/** Every sentence of a small grammar: few enough words that a tiny model learns to spell them in a minute. */
function workshopDiary(): string {
  const choices = [
    ['the weaver', 'the dyer', 'a sailor', 'my sister', 'our neighbour'],
    ['spins', 'folds', 'washes', 'sells', 'mends', 'carries'],
    ['red', 'blue', 'green', 'soft', 'heavy'],
    ['wool', 'silk', 'linen', 'cotton'],
    ['at dawn.', 'by the river.', 'in the market.', 'all night.'],
  ];
  const sentences = choices.reduce((starts, words) =>
    starts.flatMap((start) => words.map((word) => `${start} ${word}`)),
  );
  // A stride that shares no factor with their number visits each once, and keeps like ones apart.
  return sentences.map((_, index) => `${sentences[(index * 1013) % sentences.length]}\n`).join('');
}
