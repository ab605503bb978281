// The board is the shared memory through which the calling thread hands out work. Nothing goes by message, since a worker
// only gets those between jobs, and an op must be over when it returns.
//
// A thread takes a task by counting `untaken` down. Only then does it read the rest of the board, which cannot change until
// that task is counted off `unfinished`. So a worker that is slow to wake holds nobody up, and confuses no two jobs.
//
// A job has a workspace, or seat, for each thread, unless it has fewer tasks than that. Then each task has its own.

/** Indices of words. The counters have a cache line each. `busy` counts the workers that may hold a task. */
export const BOARD = {
  untaken: 0,
  unfinished: 16,
  busy: 32,
  tasks: 48,
  seats: 49,
  module: 50,
  moduleLength: 51,
  failed: 52,
};

export const BOARD_BYTES = 256;

/** The module's bytes follow the words. */
export const MOST_MODULE_BYTES = 2 ** 20;

/** A thread looks for work for so long before it sleeps. Waking takes about as long, and a model's next op comes sooner. */
export const SPIN_MILLISECONDS = 0.25;

/** Reading the clock costs more than a look at the board. */
export const LOOKS_PER_CLOCK = 256;

/** What a worker is started with. */
export interface Briefing {
  readonly board: SharedArrayBuffer;
  readonly memory: WebAssembly.Memory;
  /** The calling thread's is 0. */
  readonly thread: number;
}
