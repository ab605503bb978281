import { FormatError } from '@tensorloom/core';
import { type ByteStream, collect } from './byte-stream.js';
import { describeImpostor } from './impostors.js';

export function isJsonObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads a JSON object, also as Windows tools save it: with a byte-order mark, or in UTF-16. */
export async function readJsonObject({ name, chunks }: ByteStream): Promise<Record<string, unknown>> {
  const bytes = new Uint8Array(await (await collect(chunks)).arrayBuffer());
  if (bytes.length === 0) throw new FormatError(`${name} is empty`);
  const impostor = describeImpostor(bytes);
  if (impostor) throw new FormatError(`${name} is not JSON but ${impostor}`);

  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes));
  } catch (cause) {
    throw new FormatError(`${name} is not valid JSON: ${(cause as Error).message}`, { cause });
  }
  if (!isJsonObject(value)) throw new FormatError(`${name} must hold a JSON object`);
  return value;
}

/** JSON starts with an ASCII character, so UTF-16 shows even without a mark. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || first === 0) return 'utf-16be';
  return 'utf-8';
}
