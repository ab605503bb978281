import { ArgumentError } from '@tensorloom/core';
import { platform } from '#platform';
import { type Download, download } from '../download.js';
import { DownloadError } from '../errors.js';
import type { DownloadOptions } from '../transfer.js';
import { encodePath } from './file-name.js';
import { withHubReason } from './hub-errors.js';

/** How to reach the Hugging Face hub, and where to keep what comes from it. */
export interface HubOptions {
  /** A branch, tag or commit. The cache stays with the commit that it first meant. Default: `'main'`. */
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

/** What the hub says of a file. Whoever asked closes the download. */
export interface Answer {
  /** Absent after a 404. */
  readonly source?: Download;
  readonly notFound?: DownloadError;
  /** Mirrors may not tell, and a page cannot see what a redirect told. */
  readonly commit?: string;
  /** The hub's tag for the file, which is a hash of it. */
  readonly hash?: string;
  /** Whether a resumption has been answered from another commit. */
  hasMoved(): boolean;
}

/** Asks the hub for one model's files. */
export class HubClient {
  readonly #url: string;
  readonly #connection: DownloadOptions;

  constructor(id: string, options: HubOptions) {
    const settings = platform.hubSettings();
    const { endpoint = settings.endpoint ?? 'https://huggingface.co', retries, timeout } = options;
    const token = (options.token ?? settings.token)?.trim();
    if (!/^https?:\/\//i.test(endpoint) || !URL.canParse(endpoint)) {
      throw new ArgumentError(`The hub's endpoint (or HF_ENDPOINT) must be an http or https URL, but is "${endpoint}"`);
    }
    // Checked here because the error that `fetch` would throw quotes the token.
    if (token && !/^[!-~]+$/.test(token)) {
      throw new ArgumentError("The hub's token (or HF_TOKEN) holds a character that no token has");
    }
    this.#url = `${endpoint.replace(/\/+$/, '')}/${id}/resolve`;
    this.#connection = { token, retries, timeout };
  }

  /** Some mirrors give the commit and the hash only to a HEAD request, and others refuse one. */
  async describe(revision: string, file: string, signal?: AbortSignal): Promise<Pick<Answer, 'commit' | 'hash'>> {
    try {
      const { source, commit, hash } = await this.ask(revision, file, { signal, retries: 0 }, 'HEAD');
      await source?.close();
      return { commit, hash };
    } catch (error) {
      if (error instanceof DownloadError) return {};
      throw error;
    }
  }

  async ask(revision: string, file: string, options: DownloadOptions, method?: 'HEAD'): Promise<Answer> {
    let hops: readonly Headers[] = [];
    const told = (name: string) => hops.find((headers) => headers.has(name))?.get(name) ?? undefined;
    const fetch: DownloadOptions['fetch'] = async (url, init) => {
      const { response, redirects } = await platform.fetch(url, { ...init, method });
      hops = [...redirects, response.headers];
      return response;
    };
    const url = new URL(`${this.#url}/${encodeURIComponent(revision)}/${encodePath(file)}`);
    const outcome = await download(url, { ...this.#connection, ...options, fetch }).then(
      (source) => ({ source }),
      (error) => {
        if (!(error instanceof DownloadError && error.status)) throw error;
        const refusal = withHubReason(error, hops[hops.length - 1]);
        if (refusal.status === 404) return { notFound: refusal };
        throw refusal;
      },
    );
    const commit = told('x-repo-commit');
    return {
      ...outcome,
      // It becomes the name of a folder.
      commit: commit && /^[\da-f]{7,64}$/.test(commit) ? commit : undefined,
      hash: (told('x-linked-etag') ?? told('etag'))?.replace(/^W\/|"/g, ''),
      hasMoved: () => told('x-repo-commit') !== commit,
    };
  }
}
