import { Variable } from '@tensorloom/core';
import { KVCache, type KVCacheOptions } from '@tensorloom/nn';

/** An empty cache for each layer, or on failure none. */
export function createCaches(layers: number, options: KVCacheOptions): KVCache[] {
  const caches: KVCache[] = [];
  try {
    while (caches.length < layers) caches.push(new KVCache(options));
    return caches;
  } catch (error) {
    for (const cache of caches) cache.dispose();
    throw error;
  }
}

/**
 * Runs a pass that adds the same positions to every cache. Once `compile` sees that their lengths are one number, before
 * and after, it checks and advances that for the whole step, which spares each layer a kernel.
 */
export function withOneLength<Result>([first, ...others]: readonly KVCache[], pass: () => Result): Result {
  const share = () => {
    for (const { length } of others) if (length instanceof Variable) length.assign(first.length);
  };
  share();
  const result = pass();
  share();
  return result;
}
