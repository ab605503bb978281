import { readFile } from 'node:fs/promises';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { CommandError } from './errors.js';

/** The text of a file. It is the same whichever system saved it. */
export async function readText(path: string): Promise<string> {
  const remedy = 'Save it as plain text in UTF-8.';
  const text = await readFile(path)
    .then((bytes) => new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes))
    .catch(({ code, message }: NodeJS.ErrnoException) => {
      const isMisencoded = code === 'ERR_ENCODING_INVALID_ENCODED_DATA';
      throw new CommandError(isMisencoded ? `${path} is not UTF-8 text. ${remedy}` : `Cannot read ${path}: ${message}`);
    });
  if (text.includes('\0')) throw new CommandError(`${path} holds a NUL byte, as UTF-16 and binary files do. ${remedy}`);
  return text.replace(/\r\n?/g, '\n').normalize();
}
