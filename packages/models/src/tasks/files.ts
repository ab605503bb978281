// What the readers of sound and of images share.
import type { Source } from '@tensorloom/io';

/** Wider typed arrays are not taken for a file's bytes: they are samples or pixels whose rate or size was forgotten. */
export function isFile(input: unknown): input is Source {
  return typeof input === 'string' || [URL, Blob, ArrayBuffer, Uint8Array, DataView].some((it) => input instanceof it);
}

export function letters(bytes: Uint8Array, at: number, count: number): string {
  return String.fromCharCode(...bytes.subarray(at, at + count));
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
