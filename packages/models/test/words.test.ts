import { expect, test } from 'vitest';
import { splitWords } from '../src/tasks/speech/words.js';

/** Splits text whose tokens are parted by a bar. With no bar, each byte is a token. */
function wordsOf(text, hasSpaces) {
  const pieces = text.includes('|')
    ? text.split('|').map((piece) => Buffer.from(piece))
    : [...Buffer.from(text)].map((byte) => Buffer.of(byte));
  const decode = (ids) => Buffer.concat(ids.map((id) => pieces[id])).toString();
  return splitWords([...pieces.keys()], { decode }, hasSpaces).map(({ text, first, last }) => [text, first, last]);
}

test('punctuation joins the word that it opens or closes', () => {
  expect(wordsOf(' ¿|Qué|?| (| "|We|aver|"|)|,| well|-|known', true)).toEqual([
    [' ¿Qué?', 0, 2],
    [' ( "Weaver"),', 3, 9],
    [' well', 10, 10],
    ['-known', 11, 12],
  ]);
});

test('without spaces, a word is the tokens of whole characters', () => {
  expect(wordsOf('織🧵物。', false)).toEqual([
    ['織', 0, 2],
    ['🧵', 3, 6],
    ['物。', 7, 12],
  ]);
});
