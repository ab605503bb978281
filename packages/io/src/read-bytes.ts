import { FormatError, LimitError } from '@tensorloom/core';
import { checkOptions, checkProgressOptions } from '@tensorloom/core/toolkit';
import { type ByteStream, concatenate, consume } from './byte-stream.js';
import { describeImpostor } from './impostors.js';
import { openSource, type Source } from './source.js';

/** Options of {@link readBytes}. */
export interface ReadBytesOptions {
  /**
   * What the file should be, such as `'a WAV file'`. With it, an empty file or a common stand-in for the real one (an HTML
   * page, a Git LFS pointer, an archive) is a `FormatError` that says so.
   */
  expected?: string;
  signal?: AbortSignal;
}

/** The longest typed array of Node 20. */
export const MAX_FILE_BYTES = 2 ** 32;

/** A whole file. */
export interface FileBytes {
  /** What messages call it. */
  name: string;
  bytes: Uint8Array;
}

/**
 * Reads a whole file into memory of its own: from a path, a URL, a `Blob` or bytes.
 *
 * @example
 * const { bytes } = await readBytes('interview.wav', { expected: 'a WAV file' });
 */
export async function readBytes(source: Source, options: ReadBytesOptions = {}): Promise<FileBytes> {
  const { expected, signal } = checkOptions('readBytes', options, ['expected', 'signal']);
  checkProgressOptions('readBytes', options);
  signal?.throwIfAborted();
  const stream = await openSource(source, { signal });
  const bytes = await consume(stream, () => readAll(stream, MAX_FILE_BYTES, { expected, signal }));
  signal?.throwIfAborted();
  return { name: stream.name, bytes };
}

export async function readAll(
  { name, size, chunks }: ByteStream,
  limit: number,
  { expected, signal }: ReadBytesOptions,
): Promise<Uint8Array> {
  const tooLarge = (count: number | string) =>
    new LimitError(
      `${name} has ${count} bytes, and the limit for ${expected ?? 'a file that is read whole'} is ${limit}`,
    );
  if (size !== undefined && size > limit) throw tooLarge(size);

  const pieces: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of chunks) {
    signal?.throwIfAborted();
    length += chunk.length;
    if (length > limit) throw tooLarge(`at least ${length}`);
    pieces.push(chunk);
  }

  const bytes = await concatenate(pieces, length, name);
  if (expected === undefined) return bytes;
  if (bytes.length === 0) throw new FormatError(`${name} is empty`);
  const impostor = describeImpostor(bytes);
  if (impostor) throw new FormatError(`${name} is not ${expected} but ${impostor}`);
  return bytes;
}
