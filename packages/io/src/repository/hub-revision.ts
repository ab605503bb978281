import { ByteReader, consume } from '../byte-stream.js';
import { DownloadError } from '../errors.js';
import { SIGNATURE_BYTES } from '../impostors.js';
import type { FileCache } from '../platform/platform.js';
import { readText } from '../text.js';
import { ABSENT } from './cache-layout.js';
import type { Answer, HubClient } from './hub-client.js';
import { isSameFile, refusePage } from './same-file.js';
import type { Upload, Uploads } from './uploads.js';

/**
 * Finds on the hub the files that belong with those in the cache. With a commit that is simple. Without one, or when the
 * hub has dropped it, the cached files are compared with the hub's, and those that differ are left behind.
 */
export class HubRevision {
  readonly #name: string;
  readonly #client: HubClient;
  readonly #cache: FileCache;
  readonly #uploads: Uploads;
  readonly #signal: AbortSignal | undefined;

  constructor(name: string, client: HubClient, cache: FileCache, uploads: Uploads, signal?: AbortSignal) {
    this.#name = name;
    this.#client = client;
    this.#cache = cache;
    this.#uploads = uploads;
    this.#signal = signal;
  }

  /** The answer for a file of `upload`, or of the upload that has had to replace it. `undefined` means "ask again". */
  async find(upload: Upload, file: string): Promise<{ upload: Upload; answer: Answer } | undefined> {
    const { commit } = upload;
    if (commit) {
      const answer = await this.#client.obtain(commit, file, this.#signal);
      if (await this.#isAnswerOf(commit, answer, upload)) return { upload, answer };
      await answer.source?.close();
      // A commit that the caller named has nothing to fall back on.
      if (commit === this.#name) throw answer.notFound ?? wrongCommit(commit, answer);
    }

    const answer = await this.#client.obtain(this.#name, file, this.#signal);
    let found: Upload | undefined;
    try {
      found = await this.#uploadOf(answer, upload);
      return found && { upload: found, answer };
    } finally {
      if (!found) await answer.source?.close();
    }
  }

  /**
   * Whether the entries of an upload without a commit are all still the hub's, and so is a `newcomer` that is to join them.
   * If the entries are not, the cache moves on to a new upload. Those in `confirmed` are not checked, and others join it.
   */
  async confirm(upload: Upload, confirmed: Set<string>, newcomer?: { file: string; answer: Answer }): Promise<boolean> {
    if (upload.commit) return true;
    const stored = await this.#uploads.entriesOf(upload);
    // A file that has appeared overrules the note of its absence.
    const entries = stored.filter(
      (entry) => !confirmed.has(entry) && !(entry.startsWith(ABSENT) && stored.includes(entry.slice(ABSENT.length))),
    );
    // Notes alone cannot be at odds, and the first file to join them has them checked.
    const areNotes = newcomer?.answer.notFound && stored.every((entry) => entry.startsWith(ABSENT));
    if (entries.length === 0 || areNotes) return true;
    const same = await this.#sameEntries(upload, entries);
    if (same.length === entries.length && (!newcomer || (await this.#stillHolds(newcomer.file, newcomer.answer)))) {
      for (const entry of same) confirmed.add(entry);
      return true;
    }
    await this.#uploads.succeed(upload, undefined, same);
    return false;
  }

  /**
   * Whether an upload without a commit has gained one, after `file` was stored in it. Another load that finds other files
   * there may be recording the commit at this moment, and have missed this one, which must not be read until that is settled.
   */
  async gainsCommit(upload: Upload, file: string): Promise<boolean> {
    const other = (await this.#uploads.filesOf(upload)).find((name) => name !== file);
    const commit = other && (await this.#client.describe(this.#name, other, this.#signal)).commit;
    if (commit) await this.moveOn(upload, commit);
    return Boolean(commit);
  }

  /** Whether the revision now has each of the upload's files as it is stored. */
  async hasAllFiles(upload: Upload): Promise<boolean> {
    for (const file of await this.#uploads.filesOf(upload)) if (!(await this.#has(upload, file))) return false;
    return true;
  }

  /** Spares later comparisons of the file a download. */
  async noteVersion(upload: Upload, file: string, { source }: Answer): Promise<void> {
    if (!source?.version) return;
    const chunks = [new TextEncoder().encode(source.version)];
    await (await this.#cache.store(this.#uploads.versionKeyOf(upload, file), { chunksFrom: () => chunks })).close();
  }

  /** Records the upload that the revision now stands for, with those entries of `upload` that it has too. */
  async moveOn(upload: Upload, commit: string | undefined): Promise<void> {
    const [seen, same] = [new Set<string>(), [] as string[]];
    // Other loads may add entries while these are compared.
    for (;;) {
      const entries = (await this.#uploads.entriesOf(upload)).filter((entry) => !seen.has(entry));
      if (entries.length === 0) return this.#uploads.succeed(upload, commit, same);
      for (const entry of entries) seen.add(entry);
      same.push(...(await this.#sameEntries(upload, entries, commit)));
    }
  }

  /** The upload that an answer for the revision belongs to, as far as can be told before its download. */
  async #uploadOf(answer: Answer, upload: Upload): Promise<Upload | undefined> {
    const files = await this.#uploads.filesOf(upload);
    let { commit } = answer;
    if (!commit && files.length > 0) {
      // A mirror that lacks the whole model is no reason to give up what the cache has, and says nothing of the file.
      if (answer.notFound && !(await this.#hasAny(this.#name, files))) throw answer.notFound;
      ({ commit } = await this.#client.describe(this.#name, files[0], this.#signal));
    }
    // A mirror may name its commit, and yet serve files by branch alone.
    if (commit === upload.commit || (!commit && answer.notFound && files.length === 0)) return upload;
    await this.moveOn(upload, commit);
    const current = await this.#uploads.current();
    return current.commit === answer.commit ? current : undefined;
  }

  async #isAnswerOf(commit: string, answer: Answer, upload: Upload): Promise<boolean> {
    if (!isFrom(answer, commit)) return false;
    if (answer.source || answer.notFound?.reason === 'no-file') return true;
    // A bare 404 may be for the file or for the commit. A file that the commit is known to have tells which.
    const [known] = await this.#uploads.filesOf(upload);
    return known ? this.#hasAny(commit, [known]) : commit === this.#name;
  }

  async #sameEntries(upload: Upload, entries: readonly string[], commit?: string): Promise<string[]> {
    const same = [];
    for (const entry of entries) if (await this.#has(upload, entry, commit)) same.push(entry);
    return same;
  }

  /** Whether the revision now has what the upload has for this entry. */
  async #has(upload: Upload, entry: string, commit?: string): Promise<boolean> {
    const isNote = entry.startsWith(ABSENT);
    let answer = await this.#ask(this.#name, isNote ? entry.slice(ABSENT.length) : entry);
    try {
      const isBare = answer.source && !answer.hash && !isNote;
      if (isBare) answer = { ...answer, ...(await this.#client.describe(this.#name, entry, this.#signal)) };
      if (commit && !isFrom(answer, commit)) return false;
      if (!isNote) return await this.#isStored(upload, entry, answer);
      if (answer.source) refusePage(answer.source, await new ByteReader(answer.source).read(SIGNATURE_BYTES));
      return !answer.source;
    } finally {
      await answer.source?.close();
    }
  }

  /** A long download may end after another load has stored files of a newer upload. */
  async #stillHolds(file: string, { source }: Answer): Promise<boolean> {
    if (source && !source.version) return true;
    const now = (await this.#ask(this.#name, file)).source;
    await now?.close();
    return source ? now?.version === source.version : !now;
  }

  async #isStored(upload: Upload, file: string, answer: Answer): Promise<boolean> {
    const { source, hash } = answer;
    if (!source) return false;
    const note = await this.#cache.open(this.#uploads.versionKeyOf(upload, file));
    if (note && (await consume(note, readText)) === source.version) return true;
    const isSame = await isSameFile(() => this.#uploads.open(upload, file), source, hash);
    if (isSame) await this.noteVersion(upload, file, answer);
    return isSame;
  }

  async #hasAny(revision: string, files: readonly string[]): Promise<boolean> {
    for (const file of files) {
      const { source } = await this.#ask(revision, file);
      await source?.close();
      if (source) return true;
    }
    return false;
  }

  #ask(revision: string, file: string): Promise<Answer> {
    return this.#client.ask(revision, file, { signal: this.#signal });
  }
}

function isFrom(answer: Answer, commit: string): boolean {
  return (answer.commit ?? commit) === commit;
}

function wrongCommit(commit: string, { source, commit: other }: Answer): DownloadError {
  return new DownloadError(`${source?.name} is of commit ${other}, and not of ${commit}`, {
    status: 200,
    reason: 'changed',
  });
}
