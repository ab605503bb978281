import { loadTokenizer } from '@tensorloom/models';
import { expect, test } from 'vitest';
import { TextStream } from '../dist/text-stream.js';
import { tinyModel } from './cli.js';

const tokenizer = await loadTokenizer(tinyModel);
const decode = (ids) => tokenizer.decode(ids);

test('a character that spans tokens comes out whole, as soon as its last byte is there', () => {
  const stream = new TextStream(decode, tokenizer.encode('é'));
  const pieces = tokenizer.encode('ï織🧵!').map((id) => stream.push(id));
  expect(pieces).toEqual(['', 'ï', '', '', '織', '', '', '', '🧵', '!']);
  expect(stream.rest()).toBe('');
});

test('bytes that never become a character are shown, not lost', () => {
  const [firstByte] = tokenizer.encode('織');
  const stream = new TextStream(decode, []);
  const pieces = [firstByte, ...tokenizer.encode('!'), firstByte].map((id) => stream.push(id));
  expect([...pieces, stream.rest()]).toEqual(['', '\uFFFD!', '', '\uFFFD']);
});

test('spaces survive a tokenizer that drops the one at the start of a text', () => {
  const words = [' warp', ' and', ' weft'];
  const stream = new TextStream(
    (ids) =>
      ids
        .map((id) => words[id])
        .join('')
        .trimStart(),
    [0],
  );
  expect([stream.push(1), stream.push(2)]).toEqual([' and', ' weft']);
});
