import { ArgumentError } from '@tensorloom/core';
import type { KVCache } from '@tensorloom/nn';

/** By layer, since two lists may share some. Only its loop holds a loan, so that of an abandoned loop is collected with it. */
const loans = /* @__PURE__ */ new WeakMap<KVCache, WeakRef<Loan>>();

/** One loop's sole use of a caller's cache. */
export class Loan {
  /** While the loop waits to be asked for its next token, the cache holds just what it should. */
  isPaused = false;
  readonly #layers: readonly KVCache[];
  readonly #signal: AbortSignal | undefined;
  #isOver = false;

  /** Throws, and changes nothing, if another loop has one of the layers. */
  constructor(layers: readonly KVCache[], signal: AbortSignal | undefined) {
    const earlier = layers.flatMap((layer) => loans.get(layer)?.deref() ?? []);
    if (earlier.some((loan) => loan.#isNeeded)) {
      throw new ArgumentError(
        'generate: another loop is using this cache. Let it finish, end it with `break`, `return()` or its signal, ' +
          'or give each loop its own model.createCache()',
      );
    }
    for (const loan of earlier) loan.#isOver = true;
    this.#layers = [...layers];
    this.#signal = signal;
    for (const layer of layers) loans.set(layer, new WeakRef(this));
  }

  /** Gives the cache back, cut to `length` positions if that is known, unless another loop has taken it over. */
  end(length: number | undefined): void {
    if (this.#isOver) return;
    this.#isOver = true;
    if (length !== undefined) for (const layer of this.#layers) layer.truncate(length);
  }

  /** A paused loop that was aborted can only throw, and nobody need ever ask it to. */
  get #isNeeded(): boolean {
    return !this.#isOver && !(this.isPaused && this.#signal?.aborted);
  }
}
