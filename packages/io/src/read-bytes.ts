import { FormatError } from '@tensorloom/core';
import { checkOptions, checkProgressOptions } from '@tensorloom/core/backend';
import { type ByteStream, collect, consume } from './byte-stream.js';
import { describeImpostor } from './impostors.js';
import { openSource, type Source } from './source.js';

/** Options of {@link readBytes}. */
export interface ReadBytesOptions {
  /**
   * What the file should be, such as `'a WAV file'`. With it, an empty file, an HTML or XML page, a Git LFS pointer, a zip
   * archive or a GGUF file is a `FormatError` that says so.
   */
  expected?: string;
  signal?: AbortSignal;
}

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
  const stream = await openSource(source, signal);
  const bytes = await consume(stream, () => readAll(stream, expected));
  signal?.throwIfAborted();
  return { name: stream.name, bytes };
}

export async function readAll({ name, chunks }: ByteStream, expected?: string): Promise<Uint8Array> {
  const bytes = new Uint8Array(await (await collect(chunks)).arrayBuffer());
  if (expected === undefined) return bytes;
  if (bytes.length === 0) throw new FormatError(`${name} is empty`);
  const impostor = describeImpostor(bytes);
  if (impostor) throw new FormatError(`${name} is not ${expected} but ${impostor}`);
  return bytes;
}
