import { FormatError } from '@tensorloom/core';
import { letters, viewOf } from '../../files.js';

export const REMEDY = 'convert it, for instance with `ffmpeg -i INPUT output.wav`';

export function damaged(name: string, reason: string, cause?: unknown): FormatError {
  return new FormatError(`${name} is cut short or damaged: ${reason}. To keep what is left, ${REMEDY}`, { cause });
}

/** Where the sound goes on after any ID3v2 tags at `start`. A picture in one may hold bytes that look like sound. */
export function skipId3(bytes: Uint8Array, start: number): number {
  let at = start;
  while (letters(bytes, at, 3) === 'ID3') {
    const size = bytes.subarray(at + 6, at + 10).reduce((sum, sevenBits) => sum * 128 + (sevenBits & 127), 0);
    const hasFooter = bytes[at + 5] & 0x10;
    at += size + (hasFooter ? 20 : 10);
  }
  return at;
}

/** The bytes without the ID3v1 and APE tags that may follow the sound. */
export function dropEndTags(bytes: Uint8Array): Uint8Array {
  const endsWith = (mark: string, back: number) => end >= back && letters(bytes, end - back, mark.length) === mark;
  let end = bytes.length;
  if (endsWith('TAG', 128)) end -= 128;
  if (endsWith('APETAGEX', 32)) {
    const hasHeader = bytes[end - 9] & 0x80;
    end -= viewOf(bytes).getUint32(end - 20, true) + (hasHeader ? 32 : 0);
  }
  return bytes.subarray(0, Math.max(0, end));
}
