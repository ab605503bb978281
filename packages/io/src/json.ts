import { FormatError } from '@tensorloom/core';
import type { ByteStream } from './byte-stream.js';
import { readAll } from './read-bytes.js';

export function isJsonObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads text, also as Windows tools save it: with a byte-order mark, or in UTF-16. */
export async function readText(stream: ByteStream, format = 'text'): Promise<string> {
  const bytes = await readAll(stream, format);
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new FormatError(`${stream.name} is not valid ${format}: ${(cause as Error).message}`, { cause });
  }
}

export async function readJsonObject(stream: ByteStream): Promise<Record<string, unknown>> {
  const value = await readJson(stream);
  if (!isJsonObject(value)) throw new FormatError(`${stream.name} must hold a JSON object`);
  return value;
}

export async function readJsonList(stream: ByteStream): Promise<Record<string, unknown>[]> {
  const value = await readJson(stream);
  if (Array.isArray(value) && value.every(isJsonObject)) return value;
  throw new FormatError(`${stream.name} must hold a JSON list of objects`);
}

async function readJson(stream: ByteStream): Promise<unknown> {
  const text = await readText(stream, 'JSON');
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new FormatError(`${stream.name} is not valid JSON: ${(cause as Error).message}`, { cause });
  }
}

/** A model's text files start with an ASCII character, so UTF-16 shows even without a mark. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || first === 0) return 'utf-16be';
  return 'utf-8';
}
