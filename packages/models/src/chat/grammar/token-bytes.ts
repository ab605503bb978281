import { FormatError } from '@tensorloom/core';
import { byteLetters } from '../../text/steps/bytes.js';
import type { ChatTokenizer } from '../../text/tokenizer.js';

const SAMPLE = '{"a b": ["c , d", 1.5]}';

/** The bytes that each token adds to a text, by id. Special tokens add none, and are left out. */
export function tokenBytesOf(tokenizer: ChatTokenizer): Map<number, Uint8Array> {
  const utf8 = new TextEncoder();
  const letters = new Map(byteLetters().map((letter, byte) => [letter, byte]));
  const decodes = (token: string, text: string) => {
    const id = tokenizer.vocabulary.get(token);
    return id !== undefined && tokenizer.decode([id]) === text;
  };
  const [isByteLevel, hasByteTokens] = [decodes('Ċ', '\n'), decodes('<0x0A>', '\n')];

  function bytesOf(token: string): Uint8Array {
    if (hasByteTokens && /^<0x[\da-f]{2}>$/i.test(token)) return Uint8Array.of(Number(token.slice(1, -1)));
    if (!isByteLevel) return utf8.encode(token.replaceAll('▁', ' '));
    const spelt = Array.from(token, (letter) => letters.get(letter) ?? -1);
    // An added token may have other letters, and is then plain text.
    return spelt.includes(-1) ? utf8.encode(token) : Uint8Array.from(spelt);
  }

  const bytes = new Map(
    Array.from(tokenizer.vocabulary, ([token, id]) => [id, bytesOf(tokenizer.tokenOf(id) ?? token)]),
  );
  for (const id of tokenizer.specialIds.all) bytes.delete(id);

  // Other decoders add or drop spaces between tokens, so that the text would not be the one that the grammar saw.
  const ids = tokenizer.encode(SAMPLE, { addSpecialTokens: false });
  const joined = String.fromCharCode(...ids.flatMap((id) => [...(bytes.get(id) ?? [])]));
  if (joined.trimStart() === SAMPLE && tokenizer.decode(ids).trimStart() === SAMPLE) return bytes;
  throw new FormatError(
    'Output cannot be held to a schema with this tokenizer, whose tokens do not spell JSON byte by byte. ' +
      "It takes a byte-level BPE, or one in SentencePiece's style",
  );
}
