import { ArgumentError } from '@tensorloom/core';
import { platform } from '#platform';
import { ByteReader, type ByteStream, consume, type Progress } from '../byte-stream.js';
import { type Download, type DownloadOptions, download } from '../download.js';
import { DownloadError } from '../errors.js';
import { describeImpostor, SIGNATURE_BYTES } from '../impostors.js';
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
  /** How many milliseconds of silence count as a broken connection. Default: 60,000. */
  timeout?: number;
}

export interface FileRequest {
  /** Gives `undefined`, not an error, if the file does not exist. */
  optional?: boolean;
  /** Rejects if a download is not the file that was wanted, which then stays out of the cache. */
  verify(stream: ByteStream): Promise<unknown>;
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

/** How long a model that is in the cache waits to hear whether it has gained a file. */
const RECHECK_TIMEOUT_MS = 2000;

export function isHubId(id: string): boolean {
  return /^\w[\w.-]*(\/\w[\w.-]*)?$/.test(id) && !/\.\.|--/.test(id);
}

/** One revision of a model on the hub, seen through the cache. A cached file is used without asking the hub. */
export class HubFolder {
  readonly #id: string;
  readonly #url: string;
  readonly #key: string;
  readonly #cache: FileCache;
  readonly #connection: DownloadOptions;
  #seemsOffline = false;

  constructor(id: string, options: HubOptions) {
    const settings = platform.hubSettings();
    const { revision = 'main', endpoint = settings.endpoint ?? 'https://huggingface.co', retries, timeout } = options;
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
    this.#connection = { token, retries, timeout };
  }

  async open(file: string, request: FileRequest): Promise<ByteStream | undefined> {
    const cached = await this.#cache.open(`${this.#key}/${file}`);
    if (cached) return cached;

    // Offline, only a note from an earlier run tells a file that the model lacks from one that we never fetched.
    const noteKey = `${this.#key}/.absent/${file}`;
    const note = request.optional ? await this.#cache.open(noteKey) : undefined;
    await note?.close();
    if (note && !(await this.#hasAppeared(file, request))) return undefined;

    try {
      return await this.#fetch(file, request);
    } catch (error) {
      if (!(error instanceof DownloadError)) throw error;
      if (!request.optional || error.status !== 404) throw this.#explain(error, file);
      await (await this.#cache.store(noteKey, { chunksFrom: () => [] })).close();
      return undefined;
    }
  }

  #download(file: string, options: DownloadOptions): Promise<Download> {
    return download(new URL(`${this.#url}/${encodePath(file)}`), { ...this.#connection, ...options });
  }

  async #fetch(file: string, { verify, onProgress, signal }: FileRequest): Promise<ByteStream> {
    const source = await this.#download(file, { signal });
    const content = { ...source, chunksFrom: (start: number) => reporting(source, start, file, onProgress) };
    return consume(source, () =>
      this.#cache.store(`${this.#key}/${file}`, content, (draft) => verify({ ...draft, name: source.name })),
    );
  }

  /** Asks again for a file that was missing. No answer, or a network's login page, is no reason to doubt the note. */
  async #hasAppeared(file: string, { signal }: FileRequest): Promise<boolean> {
    if (this.#seemsOffline) return false;
    const timeout = Math.min(this.#connection.timeout ?? RECHECK_TIMEOUT_MS, RECHECK_TIMEOUT_MS);
    try {
      const source = await this.#download(file, { retries: 0, timeout, signal });
      const start = await consume(source, () => new ByteReader(source).read(SIGNATURE_BYTES));
      return start.length > 0 && !describeImpostor(start);
    } catch (error) {
      if (!(error instanceof DownloadError)) throw error;
      this.#seemsOffline = error.status !== 404;
      return false;
    }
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
  { chunksFrom, announcedSize }: Download,
  start: number,
  file: string,
  onProgress: FileRequest['onProgress'],
): AsyncGenerator<Uint8Array> {
  let loaded = start;
  let total = announcedSize;
  onProgress?.({ file, loaded, total });
  for await (const chunk of chunksFrom(start)) {
    yield chunk;
    loaded += chunk.length;
    if (total !== undefined && loaded > total) total = undefined;
    onProgress?.({ file, loaded, total });
  }
  if (total !== loaded) onProgress?.({ file, loaded, total: loaded });
}
