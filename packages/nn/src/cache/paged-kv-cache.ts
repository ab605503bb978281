import {
  ArgumentError,
  type Device,
  DTypeError,
  defaultDevice,
  isTensor,
  LimitError,
  ShapeError,
  scope,
  type Tensor,
  tensor,
  type Variable,
  variable,
  zeros,
} from '@tensorloom/core';
import { type PagedAttentionOptions, pagedAttention } from '@tensorloom/core/fused';
import {
  assertNotTracing,
  checkEach,
  checkOptions,
  describe,
  type FloatDType,
  formatShape,
  isFloat,
  isList,
  isWhole,
  RULES,
  writeAlongAxis,
} from '@tensorloom/core/toolkit';
import { PagePool } from './page-pool.js';
import { columnOf, type PagedBatch, type PagedPart, type PagedSizes, tabulate } from './paged-batch.js';
import { PagedSequence } from './paged-sequence.js';

/** Options of {@link PagedKVCache}. */
export interface PagedKVCacheOptions {
  /** How many attention layers it serves. Default: 1. */
  layers?: number;
  numKvHeads: number;
  headDim: number;
  /** How many positions all sequences can have together, rounded up to whole pages. Their memory is taken at once. */
  capacity: number;
  /** The positions in a page, a power of two. Default: 16. */
  pageSize?: number;
  /** Default: `'float32'`. */
  dtype?: FloatDType;
  /** Default: the default device. */
  device?: Device;
}

/** What the pages of a {@link PagedKVCache} are used for. */
export interface PageStats {
  readonly pages: number;
  /** Those that a sequence holds. One that several share counts once. */
  readonly takenPages: number;
  /** Those that are free, and still hold a prefix that was shared. */
  readonly cachedPages: number;
}

const OPTIONS: (keyof PagedKVCacheOptions)[] = [
  'layers',
  'numKvHeads',
  'headDim',
  'capacity',
  'pageSize',
  'dtype',
  'device',
];

/**
 * The keys and values of many sequences of any lengths, in one pool of pages. The host says which pages each has, so a step
 * waits for nothing.
 *
 * @example
 * const cache = new PagedKVCache({ numKvHeads: 2, headDim: 64, capacity: 4096 });
 * const batch = cache.advance([{ sequence: cache.open(), count: 40 }, { sequence: cache.open(), count: 1 }]);
 * const y = cache.attend(0, q, k, v, batch);
 */
export class PagedKVCache {
  /** How many positions all sequences can have together. */
  readonly capacity: number;
  readonly pageSize: number;
  readonly #pool: PagePool;
  readonly #device: Device;
  /** The keys of each layer and then its values, `[numKvHeads, capacity, headDim]`. */
  readonly #stores: Variable[] = [];

  constructor(options: PagedKVCacheOptions) {
    checkOptions('PagedKVCache', options, OPTIONS);
    const { layers = 1, numKvHeads, headDim, capacity, pageSize = 16, dtype = 'float32' } = options;
    checkEach('PagedKVCache', RULES.count, { layers, numKvHeads, headDim, capacity, pageSize });
    if (pageSize & (pageSize - 1))
      throw new ArgumentError(`PagedKVCache: pageSize must be a power of two, but is ${pageSize}`);
    if (!isFloat(dtype)) throw new DTypeError(`PagedKVCache: dtype must be a float, but is ${describe(dtype)}`);
    const pages = Math.ceil(capacity / pageSize);
    this.capacity = pages * pageSize;
    this.pageSize = pageSize;
    this.#device = options.device ?? defaultDevice();
    const blank = () => variable(zeros([numKvHeads, this.capacity, headDim], { dtype, device: this.#device }));
    try {
      while (this.#stores.length < 2 * layers) this.#stores.push(scope(blank));
    } catch (error) {
      this.dispose();
      throw error;
    }
    this.#pool = new PagePool(pages);
  }

  /**
   * Starts a sequence. Given the `ids` of its text, it begins with the pages that others of the same `group` have shared for their
   * start, and its `length` says how many ids need no computing. The last always does.
   */
  open(ids: readonly number[] = [], options: { group?: string } = {}): PagedSequence {
    const { group = '' } = checkOptions('PagedKVCache.open', options, ['group']);
    if (!isList(ids)) throw new ArgumentError(`PagedKVCache.open: expected a list of token ids, not ${describe(ids)}`);
    return new PagedSequence(this.#pool, this.pageSize, ids, String(group));
  }

  /**
   * Lengthens each part's sequence, and gives the batch that every layer must then `attend` with. `padded` rounds its sizes up.
   * If there are too few pages, it throws a `LimitError` and changes nothing.
   */
  advance(parts: readonly PagedPart[], padded: Partial<PagedSizes> = {}): PagedBatch {
    assertNotTracing('advance a PagedKVCache');
    const sizes = this.#sizesOf(parts, padded);
    const lacking = parts.reduce((sum, { sequence, count }) => sum + sequence.pagesLacking(sequence.length + count), 0);
    if (lacking > this.#pool.available) {
      throw new LimitError(`PagedKVCache: the batch needs ${lacking} more pages, but ${this.#pool.available} are free`);
    }
    for (const { sequence, count } of parts) sequence.reserve(sequence.length + count);
    const table = tensor(tabulate(parts, sizes, this.pageSize, this.capacity), { device: this.#device });
    for (const { sequence, count } of parts) sequence.grow(count);
    return { ...sizes, isRagged: sizes.tokens !== sizes.sequences || parts.some(({ count }) => count > 1), table };
  }

  /** The position of each token in its sequence, int32 `[tokens]`. */
  positions(batch: PagedBatch): Tensor {
    return columnOf(batch, 'positions');
  }

  /** For each token, its part's `textLength`, or else its sequence's length. It is int32 `[tokens]`. */
  textLengths(batch: PagedBatch): Tensor {
    return columnOf(batch, 'textLengths');
  }

  /** Of `x`, `[tokens, ...]`, the row of each sequence's last token: `[sequences, ...]`. */
  lastRows(x: Tensor, batch: PagedBatch): Tensor {
    if (!batch.isRagged) return x.reshape(x.shape);
    return scope(() => x.take(columnOf(batch, 'lastTokens'), 0, { outOfRange: 'ignore' }));
  }

  /**
   * Stores a layer's `k` and `v`, both `[tokens, numKvHeads, headDim]`. It gives the causal attention of `q`,
   * `[tokens, heads, headDim]`, each token over its own sequence.
   */
  attend(
    layer: number,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    batch: PagedBatch,
    options: Pick<PagedAttentionOptions, 'scale' | 'softcap' | 'window'> = {},
  ): Tensor {
    checkOptions('PagedKVCache.attend', options, ['scale', 'softcap', 'window']);
    const layers = this.#stores.length / 2;
    if (!isWhole(layer, 0) || layer >= layers) {
      throw new ArgumentError(`PagedKVCache.attend: layer must be from 0 to ${layers - 1}, but is ${describe(layer)}`);
    }
    return scope(() =>
      pagedAttention(q, this.#store(2 * layer, k, batch), this.#store(2 * layer + 1, v, batch), {
        ...options,
        pageTable: columnOf(batch, 'pageTable').reshape([batch.sequences, batch.width]),
        keyLengths: columnOf(batch, 'keyLengths'),
        queryStarts: batch.isRagged ? columnOf(batch, 'queryStarts') : undefined,
      }),
    );
  }

  stats(): PageStats {
    const pages = this.capacity / this.pageSize;
    return { pages, takenPages: pages - this.#pool.available, cachedPages: this.#pool.cached };
  }

  /** Frees the memory. */
  dispose(): void {
    for (const store of this.#stores) store.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** Writes keys or values, and gives all of them by page. Call it in a scope. */
  #store(index: number, part: Tensor, batch: PagedBatch): Tensor {
    const store = this.#stores[index];
    const [heads, , dim] = store.shape;
    const wanted = formatShape([batch.tokens, heads, dim]);
    const given = isTensor(part) ? formatShape(part.shape) : describe(part);
    if (given !== wanted) throw new ShapeError(`PagedKVCache.attend: k and v must be ${wanted}, but one is ${given}`);
    writeAlongAxis(store, columnOf(batch, 'slots').reshape([1, -1, 1]), part.transpose(0, 1), 1);
    return store.reshape([heads, -1, this.pageSize, dim]);
  }

  #sizesOf(parts: readonly PagedPart[], padded: Partial<PagedSizes>): PagedSizes {
    const op = 'PagedKVCache.advance';
    const isOwn = (part?: PagedPart) => part?.sequence?.pool === this.#pool;
    if (!Array.isArray(parts) || parts.length === 0 || !parts.every(isOwn)) {
      throw new ArgumentError(`${op}: expected a list of { sequence, count }, with sequences that this cache opened`);
    }
    if (new Set(parts.map(({ sequence }) => sequence)).size < parts.length) {
      throw new ArgumentError(`${op}: a sequence can be in a batch only once`);
    }
    for (const { count, textLength = 1 } of parts) checkEach(op, RULES.count, { count, textLength });
    const sizes = {
      tokens: parts.reduce((sum, { count }) => sum + count, 0),
      sequences: parts.length,
      width: Math.ceil(Math.max(...parts.map(({ sequence, count }) => sequence.length + count)) / this.pageSize),
    };
    const names = ['tokens', 'sequences', 'width'] as const;
    checkOptions(op, padded, [...names]);
    for (const name of names) {
      const size = padded[name] ?? sizes[name];
      if (!isWhole(size, sizes[name])) {
        throw new ArgumentError(
          `${op}: ${name} must be a whole number, ${sizes[name]} or more, but is ${describe(size)}`,
        );
      }
      sizes[name] = size;
    }
    return sizes;
  }
}
