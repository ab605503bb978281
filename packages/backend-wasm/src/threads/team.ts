import { DeviceLostError, range } from '@tensorloom/core/backend';
import { platform } from '#threads';
import type { Entry } from '../runtime/engine.js';
import type { StageModule } from '../runtime/modules.js';
import { BOARD, BOARD_BYTES, LOOKS_PER_CLOCK, MOST_MODULE_BYTES, SPIN_MILLISECONDS } from './board.js';
import { NAP_MILLISECONDS, Patience } from './patience.js';
import { WORKER_SOURCE } from './worker-source.js';

/** The calling thread and its workers. */
export class Team {
  #announceLoss: (reason: string) => void = () => {};
  /** Resolves if a worker is given up. */
  readonly lost = new Promise<string>((resolve) => {
    this.#announceLoss = resolve;
  });
  readonly #words: Int32Array;
  readonly #moduleBytes: Uint8Array;
  readonly #stops: readonly (() => unknown)[];
  /** A page's main thread may not. */
  readonly #maySleep: boolean;
  #posted?: StageModule;
  #isRunning = false;
  #startedAt = 0;
  #loss?: DeviceLostError;

  /** With fewer threads if some workers do not start, and nothing if none does. */
  static async start(memory: WebAssembly.Memory, threads: number): Promise<Team | undefined> {
    const board = new SharedArrayBuffer(BOARD_BYTES + MOST_MODULE_BYTES);
    const started = await Promise.allSettled(
      range(threads - 1).map(async (index) =>
        platform.startWorker(WORKER_SOURCE, { board, memory, thread: index + 1 }),
      ),
    );
    // Workspaces are numbered by thread, so the numbers must have no gaps.
    const firstFailure = started.findIndex(({ status }) => status === 'rejected');
    const stops = started.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []));
    if (firstFailure >= 0) await Promise.all(stops.splice(firstFailure).map((stop) => stop()));
    return stops.length > 0 ? new Team(board, stops) : undefined;
  }

  private constructor(board: SharedArrayBuffer, stops: readonly (() => unknown)[]) {
    this.#words = new Int32Array(board);
    this.#moduleBytes = new Uint8Array(board, BOARD_BYTES);
    this.#stops = stops;
    this.#maySleep = maySleep(this.#words);
  }

  get size(): number {
    return this.#stops.length + 1;
  }

  canShare({ bytes }: StageModule): boolean {
    return bytes.length <= MOST_MODULE_BYTES;
  }

  /** Returns when no thread is at work on the tasks any more. Throws if one of them failed. */
  run(module: StageModule, entry: Entry, tasks: number, seats: number): void {
    const words = this.#words;
    this.#isRunning = true;
    this.#startedAt = performance.now();
    if (this.#posted !== module) this.#moduleBytes.set(module.bytes);
    this.#posted = module;
    words[BOARD.module] = module.id;
    words[BOARD.moduleLength] = module.bytes.length;
    words[BOARD.tasks] = tasks;
    words[BOARD.seats] = seats;
    words[BOARD.failed] = 0;
    Atomics.store(words, BOARD.unfinished, tasks);
    Atomics.store(words, BOARD.untaken, tasks);
    Atomics.notify(words, BOARD.untaken, seats - 1);

    try {
      for (let untaken = this.#take(); untaken > 0; untaken = this.#take()) {
        const task = tasks - untaken;
        entry(task, tasks === seats ? task : 0);
        Atomics.sub(words, BOARD.unfinished, 1);
      }
      this.#awaitWorkers();
      this.#isRunning = false;
    } finally {
      this.settle();
    }
    if (Atomics.load(words, BOARD.failed) !== 0) throw new Error('a worker could not do its task');
  }

  /**
   * Calls off a job that was left halfway, and waits for the workers to let go of it. Call it before touching the memory:
   * a timeout of Node's `vm`, or Ctrl-C in its REPL, ends `run` without running `finally`.
   */
  settle(): void {
    // A worker that was given up may yet wake and write, so the memory is never used again.
    if (this.#loss) throw this.#loss;
    if (!this.#isRunning) return;
    Atomics.store(this.#words, BOARD.untaken, 0);
    const patience = new Patience(performance.now() - this.#startedAt);
    while (Atomics.load(this.#words, BOARD.busy) > 0) if (patience.isOver) this.#giveUp();
    this.#posted = undefined;
    this.#isRunning = false;
  }

  async stop(): Promise<void> {
    await Promise.all(this.#stops.map((stop) => stop()));
  }

  #take(): number {
    return Atomics.sub(this.#words, BOARD.untaken, 1);
  }

  #awaitWorkers(): void {
    const done = performance.now();
    let patience: Patience | undefined;
    for (let looks = 1; ; looks++) {
      const unfinished = Atomics.load(this.#words, BOARD.unfinished);
      if (unfinished === 0) return;
      if (looks % LOOKS_PER_CLOCK !== 0 || performance.now() < done + SPIN_MILLISECONDS) continue;
      patience ??= new Patience(done - this.#startedAt);
      if (patience.isOver) this.#giveUp();
      if (this.#maySleep) Atomics.wait(this.#words, BOARD.unfinished, unfinished, NAP_MILLISECONDS);
    }
  }

  #giveUp(): never {
    const reason = 'a Wasm worker has stopped in the middle of its task';
    this.#loss = new DeviceLostError(`The device was lost (${reason}); getDevice starts a new one`);
    this.#announceLoss(reason);
    this.stop();
    throw this.#loss;
  }
}

function maySleep(words: Int32Array): boolean {
  try {
    Atomics.wait(words, BOARD.failed, 0, 0);
    return true;
  } catch {
    return false;
  }
}
