import type { DeviceBuffer } from '../memory/buffer.js';
import type { BatchCommand, ReadCommand } from './commands.js';
import type { Pipeline } from './pipelines.js';
import type { Profiler } from './profiler.js';
import { COMMANDS_IN_A_SUBMIT } from './progress.js';

/** The commands of one submit. */
export class Batch {
  readonly number: number;
  readonly commands: BatchCommand[] = [];
  readonly reads: ReadCommand[] = [];
  /** The sizes of the buffers that it uses, each time it uses them. */
  bytes = 0;
  /** The bounds of its effort. */
  most = 0;
  least = 0;
  profiler?: Profiler;
  /** Those of its pipelines that were still compiling when their dispatches were added. */
  readonly awaited: Pipeline[] = [];
  /** What must not happen before it is submitted, such as destroying one of its buffers. */
  readonly afterwards: (() => void)[] = [];

  constructor(number: number) {
    this.number = number;
  }

  add(command: BatchCommand): void {
    this.commands.push(command);
    for (const buffer of command.buffers) {
      buffer.lastBatch = this.number;
      this.bytes += buffer.size;
    }
    if (command.kind === 'read') {
      this.reads.push(command);
      return;
    }
    const { recipe, pipeline } = command;
    this.most += recipe.effort.most;
    this.least += recipe.effort.least;
    if (!pipeline.isCompiled && !this.awaited.includes(pipeline)) this.awaited.push(pipeline);
  }
}

/** A caller that never yields never hears of a finished pipeline or submit, so beyond this nothing waits for them. */
const MOST_HELD = { commands: 2 ** 13, bytes: 2 ** 28 };

/**
 * Submits batches in order, each once its pipelines have been compiled and the GPU's queue has room. Until then it holds
 * them, and all after them.
 */
export class HeldBatches {
  readonly #batches: Batch[] = [];
  readonly #submit: (batch: Batch) => void;
  readonly #isFull: () => boolean;
  #commands = 0;
  /** Counted since it last held nothing. */
  #bytes = 0;

  constructor(submit: (batch: Batch) => void, isFull: () => boolean) {
    this.#submit = submit;
    this.#isFull = isFull;
  }

  get isEmpty(): boolean {
    return this.#batches.length === 0;
  }

  add(batch: Batch): void {
    this.#batches.push(batch);
    this.#commands += batch.commands.length + COMMANDS_IN_A_SUBMIT;
    for (const { compiled } of batch.awaited) compiled.then(this.submitReady);
    if (this.#commands > MOST_HELD.commands) this.submitAll();
    else this.submitReady();
  }

  /** Whether a batch that it holds uses the buffer. It must not be one that the open batch uses. */
  needs({ lastBatch }: DeviceBuffer): boolean {
    return !this.isEmpty && lastBatch >= this.#batches[0].number;
  }

  /** Gives whether so many more bytes may wait for the held batches. If not, it submits them. */
  admits(bytes: number): boolean {
    this.#bytes += bytes;
    if (this.#bytes > MOST_HELD.bytes) this.submitAll();
    return !this.isEmpty;
  }

  /** Does something to a buffer that it `needs`, right after all that it holds. */
  defer(buffer: DeviceBuffer, action: () => void): void {
    const last = this.#batches.at(-1) as Batch;
    buffer.lastBatch = last.number;
    last.afterwards.push(action);
  }

  /** Resolves when all that it holds now has been submitted. */
  whenSubmitted(): Promise<void> | undefined {
    const last = this.#batches.at(-1);
    return last && new Promise((resolve) => last.afterwards.push(resolve));
  }

  /** For a caller that cannot wait. */
  submitAll(): void {
    for (const { awaited } of this.#batches) for (const pipeline of awaited) pipeline.compileNow();
    while (!this.isEmpty) this.#submitFirst();
    this.#bytes = 0;
  }

  readonly submitReady = (): void => {
    while (this.#batches[0]?.awaited.every(({ isCompiled }) => isCompiled) && !this.#isFull()) this.#submitFirst();
    if (this.isEmpty) this.#bytes = 0;
  };

  #submitFirst(): void {
    const batch = this.#batches.shift() as Batch;
    this.#commands -= batch.commands.length + COMMANDS_IN_A_SUBMIT;
    this.#submit(batch);
    for (const action of batch.afterwards) action();
  }
}
