import { FormatError } from '@tensorloom/core';
import type { ByteStream } from './byte-stream.js';
import { readAll } from './read-bytes.js';

/** Half of the longest string that V8 makes, and several times the largest tokenizer. */
const MAX_TEXT_BYTES = 2 ** 28;
const MAX_NESTING = 64;

/** As `JSON.parse`, but refuses nesting that would overflow the stack of whatever walks or prints the value. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (nestsDeeper(value, MAX_NESTING)) throw new SyntaxError(`it nests more than ${MAX_NESTING} deep`);
  return value;
}

function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => nestsDeeper(item, levels - 1));
}

export function isJsonObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads text, also as Windows tools save it: with a byte-order mark, or in UTF-16. */
export async function readText(stream: ByteStream, format = 'text'): Promise<string> {
  const bytes = await readAll(stream, MAX_TEXT_BYTES, { expected: format });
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
    return parseJson(text);
  } catch (cause) {
    // The engine quotes the text around the fault, line ends and all.
    const reason = (cause as Error).message.replace(/\s+/g, ' ');
    throw new FormatError(`${stream.name} is not valid JSON: ${reason}`, { cause });
  }
}

/** A model's text files start with an ASCII character, so UTF-16 shows even without a mark. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || first === 0) return 'utf-16be';
  return 'utf-8';
}
