import * as fs from 'node:fs/promises';
import type { ByteStream } from '../byte-stream.js';
import { FileError } from '../errors.js';

const CHUNK_BYTES = 2 ** 20;

export async function openFile(path: string): Promise<ByteStream> {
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

export function statIfPresent(path: string) {
  return fs.stat(path).catch((error: NodeJS.ErrnoException) => {
    return error.code === 'ENOENT' || error.code === 'ENOTDIR' ? undefined : cannot('find', path)(error);
  });
}

/** For a `catch`: turns the system's error into a `FileError`. */
export function cannot(verb: string, path: string): (cause: NodeJS.ErrnoException) => never {
  return (cause) => {
    const reason = cause.code === 'ENOENT' && verb === 'write' ? 'its folder does not exist' : cause.message;
    throw new FileError(`Cannot ${verb} ${path}: ${reason}`, { cause });
  };
}
