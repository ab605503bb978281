import { ArgumentError } from '@tensorloom/core';
import { type CacheMark, type KVCache, ModelCache } from '@tensorloom/nn';

/** By layer, since two lists may share some. Only its loop holds a loan, so that of an abandoned loop is collected with it. */
const loans = /* @__PURE__ */ new WeakMap<KVCache, WeakRef<Loan>>();

/** One loop's sole use of a caller's cache. */
export class Loan {
  readonly #layers: readonly KVCache[];
  readonly #signal: AbortSignal | undefined;
  #isOver = false;
  #isPaused = false;
  /** A window cannot be truncated by a whole prompt, so until the first token there is another way back. */
  #start?: { readonly length: number; readonly mark: CacheMark };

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

  /** Gives the number of positions that the cache holds. Call it before the prompt is read. */
  async begin(): Promise<number> {
    const layers = this.#layers;
    if (layers.length === 0) return 0;
    const length = await layers[0].length.item();
    if (layers.some(({ window }) => window !== undefined))
      this.#start = { length, mark: new ModelCache(layers).mark() };
    return length;
  }

  /** While the loop waits to be asked for its next token, the cache holds just what it should. */
  set isPaused(isPaused: boolean) {
    this.#isPaused = isPaused;
    this.#dropMark();
  }

  /** Gives the cache back, cut to `length` positions if that is known, unless another loop has taken it over. */
  end(length: number | undefined): void {
    if (this.#isOver) return;
    this.#isOver = true;
    try {
      if (length === undefined) return;
      if (length === this.#start?.length) this.#start.mark.restore();
      else for (const layer of this.#layers) layer.truncate(length);
    } finally {
      this.#dropMark();
    }
  }

  #dropMark(): void {
    this.#start?.mark.dispose();
    this.#start = undefined;
  }

  /** A paused loop that was aborted can only throw, and nobody need ever ask it to. */
  get #isNeeded(): boolean {
    return !this.#isOver && !(this.#isPaused && this.#signal?.aborted);
  }
}
