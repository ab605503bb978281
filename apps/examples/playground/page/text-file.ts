import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { formatBytes } from './ui/format.js';

/** A text field is slow with more. */
const MOST_BYTES = 2_000_000;

/** The text of a file, whichever system saved it. */
export async function readText(file: File): Promise<string> {
  const { name, size } = file;
  if (size > MOST_BYTES) {
    throw new Error(`“${name}” has ${formatBytes(size)}, and this page takes up to ${formatBytes(MOST_BYTES)}.`);
  }
  // A folder arrives as a file that cannot be read.
  const text = await file
    .arrayBuffer()
    .then((buffer) =>
      new TextDecoder(getBOMEncoding(new Uint8Array(buffer)) ?? 'utf-8', { fatal: true }).decode(buffer),
    )
    .catch(() => undefined);
  if (text === undefined || text.includes('\0')) throw new Error(`“${name}” is not plain text in UTF-8.`);
  if (text === '') throw new Error(`“${name}” is empty.`);
  return text;
}
