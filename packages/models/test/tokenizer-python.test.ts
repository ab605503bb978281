import { describe, expect, test } from 'vitest';
import { filesOf, fromFiles, recorded } from './tokenizer-folders.js';

const flat = (window) => ({ ...window, offsets: window.offsets.flat() });

describe.each(Object.entries(recorded.cases))('%s agrees with AutoTokenizer', async (name, python) => {
  const tokenizer = await fromFiles(filesOf(name));
  const [first, second] = recorded.pair;

  test('in its vocabulary and settings', () => {
    const { all, ...roles } = tokenizer.specialIds;
    expect(roles).toEqual(python.roles);
    expect(all).toEqual(expect.arrayContaining(Object.values(roles)));
    expect([tokenizer.vocabulary.size, tokenizer.maxLength]).toEqual([python.size, python.maxLength ?? Infinity]);
    expect([...tokenizer.vocabulary.values()].map(tokenizer.tokenOf)).toEqual([...tokenizer.vocabulary.keys()]);
  });

  test('in ids, offsets and words', () => {
    for (const [index, text] of recorded.texts.entries()) {
      const { ids, offsets, wordIds } = python.encodings[index];
      expect(tokenizer.encode(text), text).toEqual(ids);
      expect(flat(tokenizer.encodeWindows(text, { maxLength: 999 })[0]), text).toMatchObject({ ids, offsets, wordIds });
    }
  });

  test('in text, at once and as a stream', () => {
    for (const { ids, text, plain } of [...python.encodings, python.scrambled]) {
      expect(tokenizer.decode(ids)).toBe(text);
      if (plain !== undefined) expect(tokenizer.decode(ids, { skipSpecialTokens: true })).toBe(plain);
      const { push, flush } = tokenizer.decodeStream();
      const pieces = [...ids.map(push), flush()];
      expect(pieces.join('')).toBe(text);
      expect(pieces.filter((piece) => /\p{Surrogate}/u.test(piece))).toEqual([]);
    }
  });

  test('in pairs, windows and padding', () => {
    const maxLength = python.limit;
    for (const [truncation, ids] of Object.entries(python.cut)) {
      expect(tokenizer.encodeBatch([first], { pairs: [second], maxLength, truncation }).ids).toEqual([ids]);
    }
    expect(tokenizer.encodeWindows(first, { pair: second, maxLength, stride: 1 }).map(flat)).toEqual(python.windows);
    const pad = () => tokenizer.encodeBatch(['the', first]);
    if (python.batch) expect(pad()).toMatchObject(python.batch);
    else expect(pad).toThrow(/pad_token is missing, but texts of unequal length need one/);
  });
});
