import { nextTurn } from './event-loop.js';

// Only a full garbage collection finds forgotten tensors. An engine starts one when the memory that it knows of has grown,
// and it knows nothing of a Wasm memory's contents, where a handle of a few bytes may hold a gigabyte.

const LEAST_GROWTH = 256 * 2 ** 20;
/** An array buffer counts as memory in use, though it costs next to nothing while nobody touches its pages. */
const BALLAST_BYTES = 256 * 2 ** 20;
/** V8 needs about ten. */
const MOST_BALLASTS = 64;
/** Memory that rises and falls without a leak spends no more than one part in this many on collections. */
const REST_FACTOR = 100;

const sentinels = /* @__PURE__ */ new FinalizationRegistry<() => void>((announce) => announce());

/** Brings on a full collection, which JavaScript has no call for, and waits for its finalizers. */
async function collectGarbage(): Promise<void> {
  let isDone = false;
  sentinels.register({}, () => {
    isDone = true;
  });
  for (let count = 0; !isDone && count < MOST_BALLASTS; count++) {
    try {
      // Handing it to a call keeps a minifier from dropping it.
      sentinels.unregister(new ArrayBuffer(BALLAST_BYTES));
    } catch {
      // An engine collects before it refuses memory.
    }
    await nextTurn();
  }
  // Each registry's finalizers run in a task of their own.
  await nextTurn();
}

/** Has the engine look for forgotten tensors when a device's memory has grown by much. */
export class Reclaimer {
  readonly #tally: { readonly liveBytes: number };
  readonly #capacity: number;
  /** More live bytes than this call for a collection. */
  #mark: number;
  #restsUntil = 0;
  #collection: Promise<void> | undefined;

  constructor(tally: { readonly liveBytes: number }, capacity: number) {
    this.#tally = tally;
    this.#capacity = capacity;
    this.#mark = this.#nextMark();
  }

  /** The collection to wait for, if one is due. */
  reclaim(): Promise<void> | undefined {
    if (this.#collection) return this.#collection;
    if (this.#tally.liveBytes > this.#mark) this.#collection = this.#collect();
    return this.#collection;
  }

  /** Counts growth from what is live now, if memory has been freed. It need not be called at every read. */
  lowerMark(): void {
    if (performance.now() > this.#restsUntil) this.#mark = Math.min(this.#mark, this.#nextMark());
  }

  async #collect(): Promise<void> {
    const start = performance.now();
    await collectGarbage();
    this.#restsUntil = start + REST_FACTOR * (performance.now() - start);
    this.#mark = this.#nextMark();
    this.#collection = undefined;
  }

  /** Growth by half makes collections rare, but they must come sooner as the room runs out. */
  #nextMark(): number {
    const { liveBytes } = this.#tally;
    const growth = Math.max(LEAST_GROWTH, liveBytes / 2);
    // The capacity may be only that of one buffer, as on the CPU backend.
    if (liveBytes > this.#capacity) return liveBytes + growth;
    // Rounding buffers up to their size classes may waste an eighth.
    const room = (this.#capacity * 7) / 8 - liveBytes;
    return liveBytes + Math.min(growth, Math.max(room / 2, this.#capacity / 64));
  }
}
