import { ApiError } from './errors.js';

/** Counts the replies that run or wait, so that the queue has an end and a shutdown knows when they are done. */
export class Places {
  readonly #limit: number;
  readonly #held = new Map<object, number>();
  #drained?: Promise<void>;
  #onEmpty?: () => void;

  constructor(limit: number) {
    this.#limit = limit;
  }

  requireOpen(): void {
    if (this.#drained) throw new ApiError('unavailable', 'The server is shutting down.');
  }

  /** Gives a holder this many places in all, or throws. */
  take(holder: object, count: number): void {
    if (count > this.#limit) {
      throw new ApiError('invalid_value', `A request may ask for ${this.#limit} choices in all, not ${count}.`, 'n');
    }
    let taken = count - (this.#held.get(holder) ?? 0);
    for (const each of this.#held.values()) taken += each;
    if (taken > this.#limit) {
      throw new ApiError('rate_limit_exceeded', `The queue of ${this.#limit} replies is full. Try again shortly.`);
    }
    this.#held.set(holder, count);
  }

  free(holder: object): void {
    this.#held.delete(holder);
    if (this.#held.size === 0) this.#onEmpty?.();
  }

  drain(): Promise<void> {
    this.#drained ??= new Promise((resolve) => {
      this.#onEmpty = resolve;
      if (this.#held.size === 0) resolve();
    });
    return this.#drained;
  }
}
