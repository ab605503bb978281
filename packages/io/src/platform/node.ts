import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { type ByteStream, consume } from '../byte-stream.js';
import { FileError } from '../errors.js';
import type { FileCache, Platform } from './platform.js';

const CHUNK_BYTES = 2 ** 20;
const DRAFT = /^\.[\da-f-]{36}\.partial$/;
const ABANDONED_AFTER_MS = 3_600_000;

export const platform: Platform = {
  async openFile(path) {
    const stats = await statIfPresent(pathOf(path));
    return stats && openFile(pathOf(path));
  },

  writeFile: (path, chunks) => writeAtomically(pathOf(path), chunks),

  async findFolder(path) {
    const stats = await statIfPresent(pathOf(path));
    return stats?.isDirectory() ? pathToFileURL(pathOf(path) + sep) : undefined;
  },

  openCache(folder = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'tensorloom')): FileCache {
    return {
      open: (key) => platform.openFile(join(folder, key)),
      async store(key, chunks, verify) {
        const path = join(folder, key);
        await fs.mkdir(dirname(path), { recursive: true }).catch(cannot('write', path));
        await removeAbandonedDrafts(dirname(path));
        await writeAtomically(path, chunks, verify);
        return openFile(path);
      },
    };
  },

  hubSettings: () => ({ endpoint: process.env.HF_ENDPOINT || undefined, token: process.env.HF_TOKEN }),
};

async function openFile(path: string): Promise<ByteStream> {
  const failed = cannot('read', path);
  const stats = await fs.stat(path).catch(failed);
  if (stats.isDirectory()) throw new FileError(`Cannot read ${path}: it is a folder`);
  const file = await fs.open(path).catch(failed);

  async function* chunks() {
    for (;;) {
      const { buffer, bytesRead } = await file.read(new Uint8Array(CHUNK_BYTES), 0, CHUNK_BYTES).catch(failed);
      if (bytesRead === 0) return;
      yield buffer.subarray(0, bytesRead);
    }
  }
  return { name: path, size: stats.isFile() ? stats.size : undefined, chunks: chunks(), close: () => file.close() };
}

/** Writes a draft beside the file and renames it, so that a crash at any moment leaves the old file whole. */
async function writeAtomically(
  path: string,
  chunks: AsyncIterable<Uint8Array>,
  verify?: (stream: ByteStream) => Promise<unknown>,
): Promise<void> {
  const failed = cannot('write', path);
  const old = await statIfPresent(path);
  if (old && !old.isFile()) throw new FileError(`Cannot write ${path}: it is not a regular file`);
  // The rename must replace the file that a link points to, not the link.
  const target = old ? await fs.realpath(path).catch(failed) : path;
  const draft = join(dirname(target), `.${randomUUID()}.partial`);
  const file = await fs.open(draft, 'wx', old?.mode).catch(failed);
  try {
    try {
      for await (const chunk of chunks) await file.writeFile(chunk).catch(failed);
      await file.sync().catch(failed);
    } finally {
      await file.close();
    }
    if (verify) await consume(await openFile(draft), verify);
    await fs.rename(draft, target).catch(failed);
  } catch (error) {
    await fs.rm(draft, { force: true });
    throw error;
  }
}

/** A killed process leaves its draft behind. A recent one may be another process's, still growing. */
async function removeAbandonedDrafts(folder: string): Promise<void> {
  for (const name of await fs.readdir(folder)) {
    const path = join(folder, name);
    const stats = DRAFT.test(name) && (await statIfPresent(path));
    if (stats && Date.now() - stats.mtimeMs > ABANDONED_AFTER_MS) await fs.rm(path, { force: true });
  }
}

function statIfPresent(path: string) {
  return fs.stat(path).catch((error: NodeJS.ErrnoException) => {
    return error.code === 'ENOENT' || error.code === 'ENOTDIR' ? undefined : cannot('find', path)(error);
  });
}

function cannot(verb: string, path: string): (cause: NodeJS.ErrnoException) => never {
  return (cause) => {
    const reason = cause.code === 'ENOENT' && verb === 'write' ? 'its folder does not exist' : cause.message;
    throw new FileError(`Cannot ${verb} ${path}: ${reason}`, { cause });
  };
}

function pathOf(path: string | URL): string {
  if (typeof path === 'string') return path;
  try {
    return fileURLToPath(path);
  } catch (cause) {
    throw new FileError(`${path} names no file here: ${(cause as Error).message}`, { cause });
  }
}
