import { ArgumentError } from '@tensorloom/core';
import type { ByteStream } from './byte-stream.js';
import { DownloadError } from './errors.js';
import type { Content, FetchOptions } from './platform/platform.js';

export interface DownloadOptions {
  /** Sent as a bearer token. `fetch` drops it when a redirect leads to another origin. */
  token?: string;
  /** How often to try again, in a row, before giving up. */
  retries?: number;
  /** How many milliseconds of silence count as a broken connection. */
  timeout?: number;
  signal?: AbortSignal;
  /** Takes the place of the global one. */
  fetch?: (url: URL, init: FetchOptions) => Promise<Response>;
}

/** Read either its `chunks` or `chunksFrom`. */
export interface Download extends ByteStream, Content {
  /** The size that the server gave: good for a progress bar, but perhaps that of a compressed form. */
  readonly announcedSize: number | undefined;
  /** What changes when the file does, if the server gives such a thing. */
  readonly version: string | undefined;
  /** Whether the server calls it HTML. */
  readonly isPage: boolean;
}

const DEFAULT_RETRIES = 4;
const DEFAULT_TIMEOUT_MS = 60_000;
/** Timers take a longer delay for none. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;
const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 60_000;
/** Where a server gives its file no version, this many bytes are fetched twice, to see that it is still the same. */
const OVERLAP_BYTES = 1024;

/** Streams a URL. Waits out a busy server, and picks up where a broken connection left off. */
export async function download(url: URL, options: DownloadOptions = {}): Promise<Download> {
  const transfer = new Transfer(url, options);
  const response = await transfer.request();
  return {
    name: transfer.name,
    size: certainSizeOf(response),
    announcedSize: sizeOf(response),
    version: versionOf(response) === null ? undefined : `${versionOf(response)} ${sizeOf(response)}`,
    isPage: /^text\/html\b/i.test(response.headers.get('content-type') ?? ''),
    chunks: transfer.chunks(response, 0),
    chunksFrom: (start) => transfer.chunks(response, start),
    identity: () => (transfer.isRefused ? undefined : identityOf(response)),
    close: () => transfer.close(),
  };
}

/** For a `catch`: turns "404 Not Found" into `undefined`, and throws anything else on. */
export function unlessNotFound(error: unknown): undefined {
  if (error instanceof DownloadError && error.status === 404) return undefined;
  throw error;
}

export function changedDuringDownload(name: string, status?: number): DownloadError {
  return new DownloadError(`${name} changed while it was being downloaded; try again`, { status });
}

class Transfer {
  /** Without the query, which may hold a signature that does not belong in a log. */
  readonly name: string;
  /** Whether the server has declined to send the rest, so that the bytes so far are of no use later either. */
  isRefused = false;
  readonly #url: URL;
  readonly #options: DownloadOptions;
  #body: ReadableStreamDefaultReader<Uint8Array> | undefined;
  #attempt = new AbortController();
  #received = 0;
  /** The last bytes that were received, up to the overlap. */
  #tail = new Uint8Array();
  #failures = 0;
  /** The size of the file, once a part of it has come as a range. A server may send less than was asked for. */
  #sizeByRange = 0;

  constructor(url: URL, options: DownloadOptions) {
    this.name = /^https?:$/.test(url.protocol) ? url.origin + url.pathname : `the ${url.protocol} URL`;
    // Checked here because the error that `fetch` would throw quotes the password.
    if (url.username || url.password)
      throw new ArgumentError(`Cannot fetch ${this.name} with a user name or password in its URL`);
    this.#url = url;
    this.#options = options;
  }

  /** Asks for the bytes from `start` on, until the server agrees. */
  async request(start = 0): Promise<Response> {
    const { token, fetch = globalThis.fetch } = this.#options;
    const headers = new Headers();
    if (token) headers.set('authorization', `Bearer ${token}`);
    if (start > 0) headers.set('range', `bytes=${start}-`);

    for (;;) {
      let response: Response;
      try {
        this.#attempt = new AbortController();
        response = await this.#waitFor(() => fetch(this.#url, { headers, signal: this.#attempt.signal }));
      } catch (cause) {
        await this.#backOff(new DownloadError(`Cannot reach ${this.name}: ${rootCause(cause)}`, { cause }));
        continue;
      }
      this.#body = response.body?.getReader();
      if (response.ok) return response;

      await this.close();
      const { status } = response;
      const error = new DownloadError(`${this.name} answered with HTTP status ${status}`, { status });
      this.isRefused = status !== 408 && status !== 429 && status < 500;
      if (this.isRefused) throw error;
      await this.#backOff(error, delayAskedBy(response));
    }
  }

  async *chunks(first: Response, start: number): AsyncGenerator<Uint8Array> {
    const { status } = first;
    if (start > 0 && start === sizeOf(first)) return;
    this.#received = start;
    let position = start > 0 ? await this.#resume(first) : 0;
    let receivedBefore = this.#received;
    for (let body = this.#body; body; body = this.#body) {
      let next: ReadableStreamReadResult<Uint8Array>;
      let isShort: boolean;
      try {
        next = await this.#waitFor(() => body.read());
        // The answer to a resumption need not give its length, and then `fetch` cannot tell that it is short.
        isShort = next.done && this.#received < (certainSizeOf(first) ?? this.#sizeByRange);
        if (isShort && this.#received === receivedBefore) throw new Error('the answer ended early');
      } catch (cause) {
        const message = `${this.name} broke off after ${this.#received} bytes: ${rootCause(cause)}`;
        await this.#backOff(new DownloadError(message, { status, cause }));
        [next, isShort] = [{ done: true, value: undefined }, true];
      }
      if (next.done) {
        if (!isShort) return;
        receivedBefore = this.#received;
        position = await this.#resume(first);
        continue;
      }

      // A server that ignores ranges sends again all that has been received.
      if (!this.#agreesWithTail(next.value, position)) throw this.#changed(status);
      const fresh = next.value.subarray(Math.max(0, this.#received - position));
      position += next.value.length;
      if (fresh.length === 0) continue;
      this.#received += fresh.length;
      this.#tail = lastBytes(this.#tail, fresh, OVERLAP_BYTES);
      this.#failures = 0;
      yield fresh;
    }
  }

  async close(): Promise<void> {
    // A body that has failed rejects this too, with an error that has been dealt with.
    await this.#body?.cancel().catch(() => {});
  }

  /** Requests the rest, and tells at which byte of the file the new answer starts. */
  async #resume(first: Response): Promise<number> {
    await this.close();
    const overlap = versionOf(first) === null ? this.#tail.length : 0;
    // A range of a compressed answer would count compressed bytes, and could not be unpacked by itself.
    const asked = first.headers.has('content-encoding') ? 0 : this.#received - overlap;
    const response = await this.request(asked);
    const { status, headers } = response;
    const range = /^bytes (\d+)-/.exec(headers.get('content-range') ?? '');
    const start = status === 206 ? Number(range?.[1] ?? asked) : 0;
    const [size, sizeNow] = [sizeOf(first), sizeOf(response)];
    const sameSize = size === undefined || sizeNow === undefined || sizeNow === size;
    if (start > this.#received || !sameSize || versionOf(response) !== versionOf(first)) throw this.#changed(status);
    if (status === 206) this.#sizeByRange = sizeNow ?? size ?? 0;
    return start;
  }

  /** Whether a chunk that starts at `position` of the file has the tail's bytes, where the two overlap. */
  #agreesWithTail(chunk: Uint8Array, position: number): boolean {
    const offset = this.#received - this.#tail.length - position;
    return position >= this.#received || this.#tail.every((byte, i) => (chunk[offset + i] ?? byte) === byte);
  }

  #changed(status: number): DownloadError {
    this.isRefused = true;
    return changedDuringDownload(this.name, status);
  }

  /** Waits for the server, and ends the attempt if the caller aborts or the server stays silent. */
  async #waitFor<T>(answer: () => Promise<T>): Promise<T> {
    const { timeout = DEFAULT_TIMEOUT_MS, signal } = this.#options;
    signal?.throwIfAborted();
    const abort = () => this.#attempt.abort(signal?.reason);
    const giveUp = () => this.#attempt.abort(new Error(`nothing came for ${timeout / 1000} s`));
    const timer = setTimeout(giveUp, Math.min(timeout, LONGEST_TIMEOUT_MS));
    signal?.addEventListener('abort', abort);
    try {
      return await answer();
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  }

  /** Waits before another try, or throws `error` when the tries are used up. */
  async #backOff(error: DownloadError, askedMs = 0): Promise<void> {
    const { retries = DEFAULT_RETRIES, signal } = this.#options;
    signal?.throwIfAborted();
    if (this.#failures >= retries) throw error;
    const delay = askedMs > 0 ? askedMs : FIRST_DELAY_MS * 2 ** this.#failures;
    this.#failures++;
    await sleep(Math.min(delay, LONGEST_DELAY_MS), signal);
  }
}

/** A copy of the end of two runs of bytes, one after the other. */
function lastBytes(first: Uint8Array, second: Uint8Array, count: number): Uint8Array<ArrayBuffer> {
  const end = second.subarray(-count);
  const joined = new Uint8Array(first.length + end.length);
  joined.set(first);
  joined.set(end, first.length);
  return joined.subarray(-count);
}

/** The size of the whole file, also if the answer is a part of it. */
function sizeOf({ status, headers }: Response): number | undefined {
  const length = status === 206 ? headers.get('content-range')?.match(/\/(\d+)$/)?.[1] : headers.get('content-length');
  return !length || headers.has('content-encoding') ? undefined : Number(length);
}

/** Browsers hide from a page whether another origin compressed its answer. */
function certainSizeOf(response: Response): number | undefined {
  return response.type === 'cors' ? undefined : sizeOf(response);
}

function versionOf({ headers }: Response): string | null {
  return headers.get('etag')?.replace(/^W\//, '') ?? headers.get('last-modified');
}

/** Only a strong ETag promises the very same bytes, which a download that goes on days later needs. */
function identityOf(response: Response): string | undefined {
  const [tag, size] = [response.headers.get('etag'), sizeOf(response)];
  return tag && !tag.startsWith('W/') && size !== undefined ? `${tag} ${size}` : undefined;
}

/** `Retry-After` holds seconds or a date. NaN if it holds neither. */
function delayAskedBy({ headers }: Response): number {
  const value = headers.get('retry-after') ?? '';
  return /^[\d.]+$/.test(value) ? 1000 * Number(value) : Date.parse(value) - Date.now();
}

/** `fetch` only says "fetch failed"; the reason is further down. */
function rootCause(error: unknown): string {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  if (!(error instanceof Error)) return String(error);
  return error.cause ? rootCause(error.cause) : error.message;
}

function sleep(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener('abort', abort);
      resolve();
    }, milliseconds);
    signal?.addEventListener('abort', abort, { once: true });
  });
}
