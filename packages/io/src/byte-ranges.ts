import { FormatError } from '@tensorloom/core';
import { ByteReader, type ByteStream } from './byte-stream.js';

/** A part of a file. */
export interface ByteRange {
  readonly offset: number;
  readonly length: number;
}

/** Reads parts of a file in one pass, so the file may be longer than any array. They may overlap, and be in any order. */
export async function readRanges(
  stream: ByteStream,
  ranges: readonly ByteRange[],
  signal?: AbortSignal,
): Promise<Uint8Array[]> {
  const runs: { start: number; end: number; members: ByteRange[] }[] = [];
  for (const range of ranges.toSorted((a, b) => a.offset - b.offset)) {
    const { offset, length } = range;
    if (offset >= (runs.at(-1)?.end ?? 0)) runs.push({ start: offset, end: offset, members: [] });
    const run = runs[runs.length - 1];
    run.end = Math.max(run.end, offset + length);
    run.members.push(range);
  }
  const needed = runs.at(-1)?.end ?? 0;
  const tooShort = (size: number) =>
    new FormatError(`${stream.name} is cut short: it has ${size} bytes, and should have at least ${needed}`);
  if (stream.size !== undefined && !stream.sizeMayWrap && stream.size < needed) throw tooShort(stream.size);

  const reader = new ByteReader(stream, signal);
  const parts = new Map<ByteRange, Uint8Array>();
  for (const { start, end, members } of runs) {
    await reader.skip(start - reader.position);
    const bytes = await reader.read(end - start);
    if (reader.position < end) throw tooShort(reader.position);
    for (const range of members) parts.set(range, bytes.subarray(range.offset - start).subarray(0, range.length));
  }
  return ranges.map((range) => parts.get(range) as Uint8Array);
}
