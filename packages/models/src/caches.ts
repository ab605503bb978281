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
