/** A worker's last task may take this long, and so many times as long as all of the calling thread's did. */
const LEAST_MILLISECONDS = 30_000;
const FACTOR = 100;
/** The waiting thread looks at the clock this often, so a longer gap means that the whole process was stopped. */
export const NAP_MILLISECONDS = 100;

/** Tells when to give a worker up for dead. Its end is announced by an event, which a thread inside an op cannot get. */
export class Patience {
  #left: number;
  #last = performance.now();

  constructor(ownMilliseconds: number) {
    this.#left = LEAST_MILLISECONDS + FACTOR * ownMilliseconds;
  }

  get isOver(): boolean {
    const now = performance.now();
    this.#left -= Math.min(now - this.#last, 2 * NAP_MILLISECONDS);
    this.#last = now;
    return this.#left < 0;
  }
}
