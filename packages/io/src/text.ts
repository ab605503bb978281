import { FormatError } from '@tensorloom/core';
import type { ByteStream } from './byte-stream.js';
import { readAll } from './read-bytes.js';

/** Half of the longest string that V8 makes, and several times the largest tokenizer. */
const MAX_TEXT_BYTES = 2 ** 28;

/** Reads UTF-8, or the encoding that a byte-order mark names, since Windows tools save text in UTF-16. */
export async function readText(stream: ByteStream, format = 'text'): Promise<string> {
  const bytes = await readAll(stream, MAX_TEXT_BYTES, { expected: format });
  // Loaded on first use, since it takes longer to import than all of this package.
  const { getBOMEncoding } = await import('@exodus/bytes/encoding-lite.js');
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new FormatError(`${stream.name} is not valid ${format}: ${(cause as Error).message}`, { cause });
  }
}
