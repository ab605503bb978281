import { FormatError } from '@tensorloom/core';
import { consume } from '../byte-stream.js';
import { isJsonObject, readJsonObject } from '../json.js';
import type { FileCache } from '../platform/platform.js';
import { RECORDS } from './cache-layout.js';
import { isFileName } from './file-name.js';

/** A set of files that belong together. */
export interface Upload {
  /** 0 until there is a record. */
  readonly number: number;
  readonly commit?: string;
  readonly folder: string;
  /** The folders of entries that were stored for earlier uploads, and are the same in this one. */
  readonly kept: ReadonlyMap<string, string>;
}

/** Which upload one revision of a model stands for in the cache. */
export class Uploads {
  /** The revision's own folder, as a key. */
  readonly key: string;
  readonly #cache: FileCache;
  readonly #model: string;
  readonly #revision: string;
  readonly #first: Upload;

  constructor(cache: FileCache, id: string, revision: string) {
    this.#cache = cache;
    this.#model = id.replace('/', '--');
    this.#revision = encodeURIComponent(revision);
    this.key = `${this.#model}/${this.#revision}`;
    const commit = /^[\da-f]{40}$/.test(revision) ? revision : undefined;
    this.#first = { number: 0, commit, folder: this.#revision, kept: new Map() };
  }

  async current(): Promise<Upload> {
    for (let upload = this.#first; ; ) {
      const number = upload.number + 1;
      const record = await this.#cache.open(this.#recordKey(number));
      if (!record) return upload;
      const { commit, folder, kept } = await consume(record, readJsonObject);
      if (!isFileName(folder) || !isJsonObject(kept) || !Object.values(kept).every(isFileName)) {
        throw new FormatError(`${record.name} is damaged; delete the model's folder in the cache`);
      }
      const places = new Map(Object.entries(kept as Record<string, string>));
      upload = { number, commit: typeof commit === 'string' ? commit : undefined, folder, kept: places };
    }
  }

  /** Records the upload that follows `old` and shares its entries `same`, unless somebody has just recorded another. */
  async succeed(old: Upload, commit: string | undefined, same: readonly string[]): Promise<void> {
    const kept = Object.fromEntries(same.map((entry) => [entry, old.kept.get(entry) ?? old.folder]));
    const folder = commit ?? `${this.#revision}@${old.number + 1}-${Date.now()}`;
    await this.#cache.create(this.#recordKey(old.number + 1), JSON.stringify({ commit, folder, kept }));
  }

  keyOf(upload: Upload, entry: string): string {
    return `${this.#model}/${upload.kept.get(entry) ?? upload.folder}/${entry}`;
  }

  /** Where to note the server's version of an entry. */
  versionKeyOf(upload: Upload, entry: string): string {
    return this.keyOf(upload, entry).replace('/', '/.versions/');
  }

  async entriesOf(upload: Upload): Promise<string[]> {
    const own = await this.#cache.list(`${this.#model}/${upload.folder}`);
    return [...new Set([...upload.kept.keys(), ...own.filter((entry) => !entry.startsWith(RECORDS))])];
  }

  #recordKey(number: number): string {
    return `${this.key}/${RECORDS}${number}/upload.json`;
  }
}
