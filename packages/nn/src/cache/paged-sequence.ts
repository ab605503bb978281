import { DisposedError } from '@tensorloom/core';
import { checkEach, RULES } from '@tensorloom/core/toolkit';
import type { PagePool } from './page-pool.js';

/** One text in a {@link PagedKVCache}: its pages, and how many positions they hold. Get one from `cache.open`. */
export class PagedSequence {
  /** @internal */ readonly pool: PagePool;
  /** @internal In the order of their positions. */ readonly pages: number[] = [];
  readonly #pageSize: number;
  #length = 0;
  /** How many of its pages are on offer, and what stands for their tokens. */
  #shared: { readonly pages: number; readonly prefix: string | number };
  #isDisposed = false;

  /** @internal */
  constructor(pool: PagePool, pageSize: number, ids: readonly number[], group: string) {
    this.pool = pool;
    this.#pageSize = pageSize;
    // Quoted, a group cannot be taken for the id of a page.
    this.#shared = { pages: 0, prefix: JSON.stringify(group) };
    // The last token is left to be computed, since its logits are in no cache.
    while (this.#length + pageSize < ids.length) {
      const shared = pool.takeShared(this.#nextKey(ids));
      if (!shared) break;
      this.#shared = { pages: this.pages.push(shared.page), prefix: shared.id };
      this.#length += pageSize;
    }
  }

  /** How many positions it holds. */
  get length(): number {
    return this.#length;
  }

  /** Takes the pages for `length` positions in all. If the pool has too few, it takes none and gives `false`. */
  reserve(length: number): boolean {
    const lacking = this.pagesLacking(length);
    if (lacking > this.pool.available) return false;
    for (let count = 0; count < lacking; count++) this.pages.push(this.pool.take());
    return true;
  }

  /**
   * Lets sequences that start with the same `ids` use its full pages, also after it is disposed. Call it once every layer has
   * attended, since others read those pages as they are.
   */
  share(ids: readonly number[]): void {
    const full = Math.floor(Math.min(ids.length, this.#length) / this.#pageSize);
    for (let { pages } = this.#shared; pages < full; pages++) {
      this.#shared = { pages: pages + 1, prefix: this.pool.share(this.#nextKey(ids), this.pages[pages]).id };
    }
  }

  /** Gives its pages back. */
  dispose(): void {
    this.#isDisposed = true;
    this.#length = 0;
    // The last pages go first, since a page is of no use without those before it.
    for (const page of this.pages.splice(0).reverse()) this.pool.release(page);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal */
  pagesLacking(length: number): number {
    if (this.#isDisposed) throw new DisposedError('PagedKVCache: the sequence was disposed');
    checkEach('PagedSequence.reserve', RULES.whole, { length });
    return Math.max(0, Math.ceil(length / this.#pageSize) - this.pages.length);
  }

  /** @internal The pages must have been reserved. */
  grow(count: number): void {
    this.#length += count;
  }

  #nextKey(ids: readonly number[]): string {
    const start = this.#shared.pages * this.#pageSize;
    return `${this.#shared.prefix} ${ids.slice(start, start + this.#pageSize)}`;
  }
}
