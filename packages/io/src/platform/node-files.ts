import * as fs from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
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

  async function readAt(start: number, length: number, room: () => Uint8Array) {
    const bytes = room();
    let filled = 0;
    while (filled < length) {
      const { bytesRead } = await file.read(bytes, filled, length - filled, start + filled).catch(failed);
      if (bytesRead === 0) break;
      filled += bytesRead;
    }
    return bytes.subarray(0, filled);
  }
  return {
    name: path,
    size: stats.isFile() ? stats.size : undefined,
    chunks: chunks(),
    readAt,
    close: () => file.close(),
  };
}

export async function openIfPresent(path: string): Promise<ByteStream | undefined> {
  return (await statIfPresent(path)) && openFile(path);
}

export function statIfPresent(path: string) {
  return fs.stat(path).catch((error: NodeJS.ErrnoException) => {
    return error.code === 'ENOENT' || error.code === 'ENOTDIR' ? undefined : cannot('find', path)(error);
  });
}

/** Unlike `resolve`, it leaves `..` to the system, for which that may follow a link. */
export function pathFrom(folder: string, path: string): string {
  return isAbsolute(path) ? path : folder + sep + path;
}

/** The real path of a file that need not exist yet, though its folder must. The links must not form a circle. */
export async function followLinks(path: string): Promise<string> {
  if (path.endsWith(sep)) return fs.realpath(path);
  const folder = await fs.realpath(dirname(path));
  const link = await fs.readlink(path).catch(() => undefined);
  return link === undefined ? join(folder, basename(path)) : followLinks(pathFrom(folder, link));
}

/** For a `catch`: turns the system's error into a `FileError`. */
export function cannot(verb: string, path: string): (cause: NodeJS.ErrnoException) => never {
  return (cause) => {
    const reason = cause.code === 'ENOENT' && verb === 'write' ? 'its folder does not exist' : cause.message;
    throw new FileError(`Cannot ${verb} ${path}: ${reason}`, { cause });
  };
}
