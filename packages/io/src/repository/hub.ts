import { ArgumentError } from '@tensorloom/core';
import { platform } from '#platform';
import { type ByteStream, consume, type Progress, streamBytes } from '../byte-stream.js';
import { type Download, download } from '../download.js';
import { DownloadError } from '../errors.js';
import type { FileCache } from '../platform/platform.js';

/** How to reach the Hugging Face hub, and where to keep what comes from it. */
export interface HubOptions {
  /** A branch, tag or commit. Default: `'main'`. */
  revision?: string;
  /** The cache's folder (in a browser, its name in Cache Storage). Default: `~/.cache/tensorloom`. */
  cacheDir?: string;
  /** The address of the hub or a mirror. Default: `HF_ENDPOINT`, or else `https://huggingface.co`. */
  endpoint?: string;
  /** An access token for private and gated models, sent to the endpoint alone. Default: `HF_TOKEN`. */
  token?: string;
  /** How often to try again, in a row, after a 429, a 5xx or a broken connection. Default: 4. */
  retries?: number;
}

export interface FileRequest {
  /** Gives `undefined`, not an error, if the file does not exist. */
  optional?: boolean;
  /** Rejects if a download is not the file that was wanted, which then stays out of the cache. */
  verify(stream: ByteStream): Promise<unknown>;
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

export function isHubId(id: string): boolean {
  return /^\w[\w.-]*(\/\w[\w.-]*)?$/.test(id) && !/\.\.|--/.test(id);
}

/** One revision of a model on the hub, seen through the cache. A cached file is used without asking the hub. */
export class HubFolder {
  readonly #id: string;
  readonly #url: string;
  readonly #key: string;
  readonly #cache: FileCache;
  readonly #token: string | undefined;
  readonly #retries: number | undefined;

  constructor(id: string, options: HubOptions) {
    const settings = platform.hubSettings();
    const { revision = 'main', endpoint = settings.endpoint ?? 'https://huggingface.co', retries } = options;
    const token = (options.token ?? settings.token)?.trim();
    if (!/^\w[\w./+-]*$/.test(revision)) throw new ArgumentError(`"${revision}" is not a branch, tag or commit`);
    if (!/^https?:\/\//i.test(endpoint) || !URL.canParse(endpoint)) {
      throw new ArgumentError(`The hub's endpoint (or HF_ENDPOINT) must be an http or https URL, but is "${endpoint}"`);
    }
    // Checked here because the error that `fetch` would throw quotes the token.
    if (token && !/^[!-~]+$/.test(token)) {
      throw new ArgumentError("The hub's token (or HF_TOKEN) holds a character that no token has");
    }
    this.#id = id;
    this.#url = `${endpoint.replace(/\/+$/, '')}/${id}/resolve/${encodeURIComponent(revision)}`;
    this.#key = `${id.replace('/', '--')}/${encodeURIComponent(revision)}`;
    this.#cache = platform.openCache(options.cacheDir);
    this.#token = token;
    this.#retries = retries;
  }

  async open(file: string, { optional, verify, onProgress, signal }: FileRequest): Promise<ByteStream | undefined> {
    const key = `${this.#key}/${file}`;
    const cached = await this.#cache.open(key);
    if (cached) return cached;

    // Offline, only a note from an earlier run tells a file that the model lacks from one that we never fetched.
    const noteKey = `${this.#key}/.absent/${file}`;
    const note = optional ? await this.#cache.open(noteKey) : undefined;
    await note?.close();

    let source: Download;
    try {
      const url = new URL(`${this.#url}/${encodePath(file)}`);
      source = await download(url, { token: this.#token, retries: note ? 0 : this.#retries, signal });
    } catch (error) {
      if (!(error instanceof DownloadError)) throw error;
      if (note) return undefined;
      if (!optional || error.status !== 404) throw this.#explain(error, file);
      await (await this.#cache.store(noteKey, streamBytes(new Uint8Array(), noteKey).chunks)).close();
      return undefined;
    }
    return consume(source, () =>
      this.#cache.store(key, reporting(source, file, onProgress), (draft) => verify({ ...draft, name: source.name })),
    );
  }

  #explain(error: DownloadError, file: string): DownloadError {
    const { status } = error;
    let advice: string;
    if (status === undefined) advice = `The cache has no ${file} of "${this.#id}" to work offline with`;
    else if (status === 404) advice = `There is no folder "${this.#id}", and no model of that name with a ${file}`;
    else if (status === 401 || status === 403) {
      advice = `Check the name "${this.#id}"; a private or gated model needs a token that may read it, in HF_TOKEN`;
    } else return error;
    return new DownloadError(`${error.message}. ${advice}`, { status, cause: error.cause });
  }
}

export function encodePath(file: string): string {
  return file.split('/').map(encodeURIComponent).join('/');
}

async function* reporting(
  { chunks, announcedSize }: Download,
  file: string,
  onProgress: FileRequest['onProgress'],
): AsyncGenerator<Uint8Array> {
  let loaded = 0;
  let total = announcedSize;
  onProgress?.({ file, loaded, total });
  for await (const chunk of chunks) {
    yield chunk;
    loaded += chunk.length;
    if (total !== undefined && loaded > total) total = undefined;
    onProgress?.({ file, loaded, total });
  }
  if (total !== loaded) onProgress?.({ file, loaded, total: loaded });
}
