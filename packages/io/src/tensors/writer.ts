import { ArgumentError, bytesPerElement, keep, reshape, slice, type Tensor } from '@tensorloom/core';
import { platform } from '#platform';
import { concatenate } from '../byte-stream.js';
import { isRemote, pathOrUrl } from '../source.js';

/** A header, and the tensors whose bytes follow it. */
export interface TensorFile {
  readonly header: Uint8Array;
  readonly tensors: readonly Tensor[];
}

/** A larger tensor leaves its device in parts, so that the host never holds all of it. */
const PART_BYTES = 16 * 2 ** 20;

export async function saveFile(caller: string, file: TensorFile, path: string | URL): Promise<void> {
  const place = pathOrUrl(path);
  if (isRemote(place)) throw new ArgumentError(`${caller} writes to a path, and cannot upload to ${place}`);
  await withChunks(file, (chunks) => platform.writeFile(place, chunks));
}

export function serializeFile(caller: string, file: TensorFile): Promise<Uint8Array<ArrayBuffer>> {
  const size = file.tensors.reduce((sum, { size, dtype }) => sum + size * bytesPerElement(dtype), file.header.length);
  return withChunks(file, (chunks) => concatenate(chunks, size, caller));
}

async function withChunks<T>(
  { header, tensors }: TensorFile,
  write: (chunks: AsyncIterable<Uint8Array>) => Promise<T>,
): Promise<T> {
  // Handles of our own keep today's values, though training goes on or the caller disposes of theirs.
  const snapshots: Tensor[] = [];
  async function* chunks() {
    yield header;
    for (const snapshot of snapshots) yield* partsOf(snapshot);
  }
  try {
    for (const tensor of tensors) snapshots.push(keep(reshape(tensor, tensor.shape)));
    return await write(chunks());
  } finally {
    for (const snapshot of snapshots) snapshot.dispose();
  }
}

async function* partsOf(tensor: Tensor): AsyncGenerator<Uint8Array> {
  const step = PART_BYTES / bytesPerElement(tensor.dtype);
  const flat = reshape(tensor, [tensor.size]);
  try {
    for (let start = 0; start < flat.size; start += step) {
      const part = slice(flat, [start, start + step]);
      yield await part.bytes().finally(() => part.dispose());
    }
  } finally {
    flat.dispose();
  }
}
