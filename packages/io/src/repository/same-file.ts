import { FormatError } from '@tensorloom/core';
import { platform } from '#platform';
import { ByteReader, type ByteStream, consume } from '../byte-stream.js';
import type { Download } from '../download.js';
import { describeImpostor, isPage } from '../impostors.js';

const RUN_BYTES = 2 ** 20;

/** Whether a stored file has the bytes of a download. If the hub's hash of it fits, nothing is downloaded. */
export async function isSameFile(
  open: () => Promise<ByteStream | undefined>,
  source: Download,
  hash?: string,
): Promise<boolean> {
  const holds = async (test: (stored: ByteStream) => Promise<boolean>) => {
    const stored = await open();
    return stored !== undefined && consume(stored, test);
  };
  if (isHash(hash) && (await holds((stored) => hasHash(stored, hash)))) return true;
  return holds((stored) => haveSameBytes(stored, source));
}

/** Throws at a network's login page or its like, which is no sign of a new upload. */
export function refusePage({ name }: Download, start: Uint8Array): void {
  if (isPage(start)) throw new FormatError(`${name} is not the model's file but ${describeImpostor(start)}`);
}

export function isHash(tag: string | undefined): tag is string {
  return /^([\da-f]{40}|[\da-f]{64})$/.test(tag ?? '');
}

/** The hub tags a large file with its SHA-256, and a small one with the name that Git has for it. */
export async function hasHash(stored: ByteStream, hash: string): Promise<boolean> {
  const [algorithm, prefix] = hash.length === 64 ? ['sha256', ''] : ['sha1', `blob ${stored.size}\0`];
  return (await platform.hash?.(algorithm, prefix, stored.chunks)) === hash;
}

async function haveSameBytes(stored: ByteStream, source: Download): Promise<boolean> {
  const [ours, theirs] = [new ByteReader(stored), new ByteReader(source)];
  for (let isFirst = true; ; isFirst = false) {
    const [a, b] = [await ours.read(RUN_BYTES), await theirs.read(RUN_BYTES)];
    if (a.length !== b.length || a.some((byte, i) => byte !== b[i])) {
      if (isFirst) refusePage(source, b);
      return false;
    }
    if (a.length === 0) return true;
  }
}
