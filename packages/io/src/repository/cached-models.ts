import { ArgumentError } from '@tensorloom/core';
import { describe } from '@tensorloom/core/toolkit';
import { platform } from '#platform';
import { checkReadOptions } from '../options.js';
import { ABSENT, endpointOf, isHubId, modelFolderOf, RECORDS, VERSIONS } from './cache-layout.js';
import type { HubOptions } from './hub-client.js';

/** What the cache holds of a model, over all revisions and endpoints. */
export interface CachedModel {
  /** Its id on the hub. */
  readonly id: string;
  /** The names of its whole files, sorted. They need not be all that a load takes. */
  readonly files: string[];
  /** The room that those take. */
  readonly bytes: number;
  /** Where it has been loaded from. Version 0.1 did not record that. */
  readonly endpoints: string[];
}

/** Options of {@link listCachedModels} and {@link removeCachedModel}. */
export type CacheOptions = Pick<HubOptions, 'cacheDir'>;

const ENTRY = /^(?:(?<endpoint>@[^/]+)\/)?(?<folder>[^/]+)\/(?<file>.+)/s;

/**
 * The models that have files in the cache, sorted by id. It needs no network, and leaves out Python's cache.
 *
 * @example
 * for (const { id, bytes } of await listCachedModels()) console.log(id, bytes);
 */
export async function listCachedModels(options: CacheOptions = {}): Promise<CachedModel[]> {
  checkReadOptions('listCachedModels', options, ['cacheDir']);
  const cache = platform.openCache(options.cacheDir);
  const keys = await cache.list('');
  const models: CachedModel[] = [];
  for (const id of [...new Set(keys.map((key) => key.split('/')[0].replace('--', '/')))].filter(isHubId).sort()) {
    const start = `${modelFolderOf(id)}/`;
    const names = keys.filter((key) => key.startsWith(start)).map((key) => key.slice(start.length));
    if (!isOurs(id, names)) continue;
    const [files, endpoints] = [new Set<string>(), new Set<string>()];
    let bytes = 0;
    for (const name of names) {
      const { endpoint, folder, file } = ENTRY.exec(name)?.groups ?? {};
      if (endpoint) endpoints.add(endpointOf(endpoint));
      if (!file || `${folder}/` === VERSIONS || file.startsWith(ABSENT) || file.startsWith(RECORDS)) continue;
      const stream = await cache.open(start + name);
      await stream?.close();
      files.add(file);
      bytes += stream?.size ?? 0;
    }
    if (files.size > 0) models.push({ id, files: [...files].sort(), bytes, endpoints: [...endpoints].sort() });
  }
  return models;
}

/**
 * Removes all that the cache has of a model, if anything, so that the next load gets its newest upload. Python's cache is
 * left alone.
 *
 * @example
 * await removeCachedModel('openai-community/gpt2');
 */
export async function removeCachedModel(id: string, options: CacheOptions = {}): Promise<void> {
  checkReadOptions('removeCachedModel', options, ['cacheDir']);
  if (typeof id !== 'string' || !isHubId(id)) {
    throw new ArgumentError(`removeCachedModel: ${describe(id)} is not a hub id such as "openai-community/gpt2"`);
  }
  const [cache, folder] = [platform.openCache(options.cacheDir), modelFolderOf(id)];
  if (isOurs(id, await cache.list(folder))) await cache.remove(folder);
}

/** `cacheDir` may hold other things, and an id without an owner could be the name of any folder. */
function isOurs(id: string, names: readonly string[]): boolean {
  return id.includes('/') || names.some((name) => name.includes(`/${ABSENT}`) || name.includes(`/${RECORDS}`));
}
