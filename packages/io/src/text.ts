import { FormatError } from '@tensorloom/core';
import type { ByteStream } from './byte-stream.js';
import { readAll } from './read-bytes.js';

/** Half of the longest string that V8 makes, and several times the largest tokenizer. */
const MAX_TEXT_BYTES = 2 ** 28;

/** Reads text, also as Windows tools save it: with a byte-order mark, or in UTF-16. */
export async function readText(stream: ByteStream, format = 'text'): Promise<string> {
  const bytes = await readAll(stream, MAX_TEXT_BYTES, { expected: format });
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new FormatError(`${stream.name} is not valid ${format}: ${(cause as Error).message}`, { cause });
  }
}

/** A model's text files start with an ASCII character, so UTF-16 shows even without a mark. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || first === 0) return 'utf-16be';
  return 'utf-8';
}
