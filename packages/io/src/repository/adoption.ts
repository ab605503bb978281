import { FormatError } from '@tensorloom/core';
import { DownloadError, FileError } from '../errors.js';
import type { DownloadOptions } from '../transfer.js';
import { isWeights } from './cache-layout.js';
import type { Answer, HubClient } from './hub-client.js';
import { mayLackOnlyFile } from './hub-errors.js';
import type { HubRevision } from './hub-revision.js';
import type { Upload, Uploads } from './uploads.js';

/** How long files that are at hand wait for an answer. */
export const PATIENCE_MS = 2000;
/** Python waits this long. Without an answer, a file that its cache lacks is taken not to exist. */
const PYTHONS_PATIENCE_MS = 10_000;

/**
 * Neither Python's cache nor one of an earlier version says which endpoint its files came from. This asks the endpoint, once,
 * and records as its first upload those that it has too. Until it has answered, the files are used as they are.
 */
export class Adoption {
  readonly #name: string;
  readonly #client: HubClient;
  readonly #uploads: Uploads;
  readonly #revision: HubRevision;
  #attempt: Promise<void> | undefined;
  #outage: DownloadError | undefined;

  constructor(name: string, client: HubClient, uploads: Uploads, revision: HubRevision) {
    this.#name = name;
    this.#client = client;
    this.#uploads = uploads;
    this.#revision = revision;
  }

  /** Tries once for all callers. Only a 404 is an error, since it says that these are not the endpoint's files. */
  attempt(upload: Upload, { timeout = Infinity, signal }: DownloadOptions): Promise<void> {
    const patience = upload.borrowedFrom === 'python' ? PYTHONS_PATIENCE_MS : PATIENCE_MS;
    this.#attempt ??= this.#adopt(upload, { retries: 0, timeout: Math.min(timeout, patience), signal }).catch(
      (error) => {
        const isDownload = error instanceof DownloadError;
        if (isDownload && error.status === undefined) this.#outage = error;
        if (isDownload ? error.status !== 404 : error instanceof FormatError || error instanceof FileError) return;
        this.#attempt = undefined;
        throw error;
      },
    );
    return this.#attempt;
  }

  /** Adopts the upload before a file is added to it. One with weights waits out no outage for a file that may not exist. */
  async insist(upload: Upload, { optional, signal }: { optional?: boolean; signal?: AbortSignal }): Promise<void> {
    if (optional && this.#outage && (await this.#uploads.filesOf(upload)).some(isWeights)) throw this.#outage;
    await this.#adopt(upload, { signal });
  }

  async #adopt(upload: Upload, options: DownloadOptions): Promise<void> {
    const { commit } = upload;
    const files = await this.#uploads.filesOf(upload);
    const isPythons = upload.borrowedFrom === 'python';
    if (commit && !isPythons && (await this.#lookUp(commit, files, options)).commit === commit) {
      return this.#uploads.succeed(upload, commit, await this.#uploads.entriesOf(upload));
    }
    const newest = await this.#lookUp(this.#name, files, options);
    if (newest.notFound && !newest.commit) throw newest.notFound;
    // Python's files are found again by their commit or their hash, when they are wanted.
    if (isPythons) return this.#uploads.succeed(upload, newest.commit, []);
    await this.#revision.moveOn(upload, commit === this.#name ? commit : newest.commit);
  }

  /** The first answer that shows the revision to be there, or else the last. */
  async #lookUp(revision: string, files: string[], options: DownloadOptions): Promise<Partial<Answer>> {
    let answer: Partial<Answer> = {};
    // A redirect hides the commit from a page, and small files are less often redirected.
    for (const file of new Set([...files.filter((name) => name.endsWith('.json')), ...files])) {
      answer = await this.#client.probe(revision, file, options);
      if (answer.commit || !mayLackOnlyFile(answer.notFound)) break;
    }
    return answer;
  }
}
