import { ArgumentError, type Tensor } from '@tensorloom/core';
import { describe } from '@tensorloom/core/toolkit';
import { KVCache } from './kv-cache.js';
import { Snapshot, truncate } from './layer-state.js';

/** What a {@link ModelCache} held at one time. */
export interface CacheMark {
  /** Takes back all that was added since, however much. The cache must not have been cut to less meanwhile. */
  restore(): void;
  dispose(): void;
}

/**
 * The cache of a whole model: a list with a {@link KVCache} for each layer, which all hold the same positions.
 *
 * @example
 * const both = new ModelCache([cache, new KVCache({ numKvHeads: 2, headDim: 64, maxLength: 2048, window: 512 })]);
 * both.truncate(10);
 */
export class ModelCache extends Array<KVCache> {
  constructor(layers: readonly KVCache[]) {
    if (!Array.isArray(layers) || layers.length === 0 || !layers.every((layer) => layer instanceof KVCache)) {
      throw new ArgumentError(`ModelCache: expected a list of KVCaches, one or more, not ${describe(layers)}`);
    }
    super(...layers);
  }

  /** What `map` and `slice` make of it is a plain list. */
  static override get [Symbol.species](): ArrayConstructor {
    return Array;
  }

  /** How many positions each row can have. */
  get maxLength(): number {
    return this[0].maxLength;
  }

  /** How many positions each row has now, as a new int32 `[batch]`. */
  lengths(): Tensor {
    return this[0].lengths();
  }

  /** As {@link KVCache.truncate}. If one layer cannot go back so far, none does. */
  truncate(length: number | Tensor): void {
    truncate(this.map(KVCache.takeOver), length);
  }

  /** Forgets every position and any failed check, and keeps the memory. */
  reset(): void {
    this.truncate(0);
  }

  /** A way back to what it holds now, past `maxRewind` too. Until the mark is disposed, layers with a window take twice their memory. */
  mark(): CacheMark {
    const layers = this.map(KVCache.takeOver);
    const snapshot = new Snapshot(layers);
    for (const layer of layers) snapshot.saveRing(layer);
    return snapshot;
  }

  /** Frees the memory. */
  dispose(): void {
    for (const layer of this) layer.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
