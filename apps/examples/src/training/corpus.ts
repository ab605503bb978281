import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { CommandError } from '../command.js';
import { encodingOf } from '../text-encoding.js';

/** A text as a model sees it. */
export interface Corpus {
  /** Each character once, in the order of their ids. */
  alphabet: string[];
  ids: Int32Array;
  /** Tells whether a resumed run has the same text. */
  digest: string;
}

/** The text of a file, or without one the built-in text. */
export async function loadCorpus(path: string | undefined): Promise<Corpus> {
  const text = path === undefined ? workshopDiary() : await readText(path);
  const alphabet = [...new Set(text)].sort();
  const idOf = new Map(alphabet.map((character, id) => [character, id]));
  const ids = new Int32Array(text.length);
  let count = 0;
  for (const character of text) ids[count++] = idOf.get(character) as number;
  return { alphabet, ids: ids.subarray(0, count), digest: createHash('sha256').update(text).digest('hex') };
}

async function readText(path: string): Promise<string> {
  const remedy = 'Save it as plain text in UTF-8.';
  const text = await readFile(path)
    .then((bytes) => new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes))
    .catch(({ code, message }: NodeJS.ErrnoException) => {
      const isMisencoded = code === 'ERR_ENCODING_INVALID_ENCODED_DATA';
      throw new CommandError(isMisencoded ? `${path} is not UTF-8 text. ${remedy}` : `Cannot read ${path}: ${message}`);
    });
  if (text.includes('\0')) throw new CommandError(`${path} holds a NUL byte, as UTF-16 and binary files do. ${remedy}`);
  // The same text makes the same model, whichever system saved it.
  return text.replace(/\r\n?/g, '\n').normalize();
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
