import type { ByteStream } from '../byte-stream.js';

/** How a file is going to be read. */
export interface OpenOptions {
  signal?: AbortSignal;
  /** Whether parts may be left out. A server is then first asked for the start alone, so that it sends no more than that. */
  willSeek?: boolean;
}

/** What differs between Node and the web. The `#platform` import in package.json picks one. */
export interface Platform {
  /** Opens a path or a `file:` URL, or gives `undefined` if nothing is there. */
  openFile(path: string | URL, options?: OpenOptions): Promise<ByteStream | undefined>;
  /** Replaces a file in one step, once all of it is written, unless a later call has replaced it by then. */
  writeFile(path: string | URL, chunks: AsyncIterable<Uint8Array>): Promise<void>;
  /** Fills a folder that is new or empty, with all of the files or none. */
  writeFolder(path: string | URL, files: FolderFiles): Promise<void>;
  /** The URL of the folder at `path`, ending in a slash, or `undefined` if `path` is no folder. */
  findFolder(path: string | URL): Promise<URL | undefined>;
  /** The `file:` URL of a path, with every link followed, or `undefined` if nothing is there. The web has no links. */
  realUrl?(path: string | URL): Promise<string | undefined>;
  openCache(folder?: string): FileCache;
  /** `fetch`, through the user's proxy. It also gives the headers of the redirects that it followed, as far as they can be seen. */
  fetch(url: URL, init: FetchOptions): Promise<{ response: Response; redirects: Headers[] }>;
  /** The hash of `prefix` and the chunks, in hexadecimal. The web has none that takes a stream. */
  hash?(algorithm: string, prefix: string, chunks: AsyncIterable<Uint8Array>): Promise<string>;
  hubSettings(): HubSettings;
}

/** What the environment says about the hub. A page has none of it. */
export interface HubSettings {
  readonly endpoint?: string;
  readonly token?: string;
  /** Where `hf auth login` saves its token. */
  readonly tokenPath?: string;
  readonly isOffline?: boolean;
  /** The folder of huggingface_hub's cache. */
  readonly pythonCache?: string;
}

/** By its name in a folder, each file's text, or a function that writes the file at the path that it is given. */
export type FolderFiles = ReadonlyMap<string, string | ((path: string) => Promise<void>)>;

export interface FetchOptions {
  readonly method?: 'HEAD';
  readonly headers: Headers;
  readonly signal: AbortSignal;
}

/** Downloaded files, by keys that are safe as relative paths. */
export interface FileCache {
  open(key: string): Promise<ByteStream | undefined>;
  /** Stores a file if it arrives whole and `verify` resolves, and opens it. */
  store(key: string, content: Content, verify?: Verify): Promise<ByteStream>;
  /** Stores a short text, unless its key has one: of several processes, the first wins. It needs a folder to itself. */
  create(key: string, text: string): Promise<void>;
  /** The names of the files in a folder, at any depth. The folder `''` is the whole cache. */
  list(folder: string): Promise<string[]>;
  /** Removes a folder with all that it holds, if it is there. */
  remove(folder: string): Promise<void>;
}

/** Rejects unless the bytes are worth keeping. */
export type Verify = (stream: ByteStream) => Promise<unknown>;

/** What is to become a file. */
export interface Content {
  /** The bytes from `start` on, which is 0 unless they have an identity. */
  chunksFrom(start: number): Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
  /** What tells these bytes from any others of that name, while a part of them is worth keeping for a later try. */
  identity?(): string | undefined;
}
