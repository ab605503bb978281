/**
 * Firefox looks for finished work ten times a second, and whenever something is submitted. So while anything waits for
 * the GPU there, this submits nothing, over and over.
 */
export class Nudger {
  readonly #queue: GPUQueue;
  #waits = 0;
  #timer?: ReturnType<typeof setInterval>;

  /** Other runtimes tell of finished work at once, and get none. */
  static for(queue: GPUQueue): Nudger | undefined {
    return globalThis.navigator?.userAgent?.includes('Firefox/') ? new Nudger(queue) : undefined;
  }

  private constructor(queue: GPUQueue) {
    this.#queue = queue;
  }

  until(done: Promise<unknown>): void {
    this.#waits++;
    // Browsers slow an interval to 4 ms after a few rounds. That suits a long wait, but each new one may be short.
    clearInterval(this.#timer);
    this.#timer = setInterval(() => this.#queue.submit([]), 1);
    done.then(this.#endWait, this.#endWait);
  }

  readonly #endWait = (): void => {
    if (--this.#waits === 0) clearInterval(this.#timer);
  };
}
