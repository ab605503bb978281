import type { ByteStream } from '../byte-stream.js';

/** What differs between Node and the web. The `#platform` import in package.json picks one. */
export interface Platform {
  /** Opens a path or a `file:` URL, or gives `undefined` if nothing is there. */
  openFile(path: string | URL, signal?: AbortSignal): Promise<ByteStream | undefined>;
  /** Replaces a file in one step, once all of it is written. */
  writeFile(path: string | URL, chunks: AsyncIterable<Uint8Array>): Promise<void>;
  /** The URL of the folder at `path`, ending in a slash, or `undefined` if `path` is no folder. */
  findFolder(path: string | URL): Promise<URL | undefined>;
  openCache(folder?: string): FileCache;
  /** The hub's address and the user's token, as far as the environment gives them. */
  hubSettings(): { endpoint?: string; token?: string };
}

/** Downloaded files, by keys that are safe as relative paths. */
export interface FileCache {
  open(key: string): Promise<ByteStream | undefined>;
  /** Stores a file if it arrives whole and `verify` resolves, and opens it. */
  store(key: string, content: Content, verify?: (stream: ByteStream) => Promise<unknown>): Promise<ByteStream>;
}

/** What is to become a file. */
export interface Content {
  /** The bytes from `start` on, which is 0 unless they have an identity. */
  chunksFrom(start: number): Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
  /** What tells these bytes from any others of that name, while a part of them is worth keeping for a later try. */
  identity?(): string | undefined;
}
