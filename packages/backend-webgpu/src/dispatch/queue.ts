import { DeviceError, DeviceLostError, type KernelTiming, messageOf, OutOfMemoryError } from '@tensorloom/core/backend';
import { type Fault, watch } from '../device/error-scope.js';
import type { Pace } from '../device/pace.js';
import type { Session } from '../device/request.js';
import { type DeviceBuffer, LARGE_BYTES } from '../memory/buffer.js';
import { StagingPool } from '../memory/staging.js';
import { UploadPool } from '../memory/upload-pool.js';
import {
  type BatchCommand,
  type Command,
  type DispatchCommand,
  type ReadCommand,
  refusalsBehind,
  settle,
} from './commands.js';
import { BATCH_SIZE, Encoder } from './encoder.js';
import { Profiler } from './profiler.js';
import { type Mark, Progress } from './progress.js';

/** For the fastest memory, about a millisecond of work. A GPU that is known to have none is not kept waiting so long. */
const BATCH_BYTES = { whileBusy: 2 ** 32, whileIdle: 2 ** 28 };
/** Each submit takes memory, so from this backlog on, which is some 2,000 of them, batches are no longer cut short by choice. */
const LONG_BACKLOG = 2 ** 14;

/**
 * Gathers commands into batches, submits them, and follows their verdicts. A batch is submitted when it is full, when more
 * might take too long, when something needs its results, and at the latest when the code that is queueing it yields.
 */
export class Queue {
  dispatches = 0;
  submits = 0;
  readonly progress: Progress;
  readonly #device: GPUDevice;
  readonly #pace: Pace;
  readonly #staging: StagingPool;
  readonly #uploads?: UploadPool;
  readonly #encoder: Encoder;
  #open: BatchCommand[] = [];
  #openNumber = 0;
  /** The sizes of the buffers that the open batch uses, each time it uses them. */
  #openBytes = 0;
  /** The bounds of its effort. */
  #openMost = 0;
  #openLeast = 0;
  /** Freed, but still used by the open batch. */
  #doomed: DeviceBuffer[] = [];
  #isFlushScheduled = false;
  /** Resolves when every batch so far has been settled. */
  #settled: Promise<void> = Promise.resolve();
  /** The first failure that no read or `synchronize` has told of. */
  #unreported?: Fault;
  /** Where the latest failed batch ended. Until there is one, there is no fault to follow. */
  #lastFailure?: Mark;
  #loss?: string;
  #profiler?: Profiler;

  constructor({ device, poller, census, pace, abilities }: Session) {
    this.progress = new Progress(device, poller, (...span) => this.#learnSpeed(...span));
    this.#device = device;
    this.#pace = pace;
    this.#staging = new StagingPool(device);
    this.#uploads = poller && new UploadPool(device, poller);
    this.#encoder = new Encoder(device, abilities.limits, this.#staging, census);
    device.lost.then(({ message, reason }) => {
      this.#loss = message || reason;
    });
  }

  dispatch(command: DispatchCommand): void {
    const { effort } = command.recipe;
    const runsAlone = this.#mayBeRefused(command);
    if (runsAlone || this.#openMost + effort.most > this.#pace.budget) this.flush();
    this.dispatches++;
    this.#openMost += effort.most;
    this.#openLeast += effort.least;
    this.#add(command);
    if (runsAlone) this.flush();
  }

  /** Given `byteOffset`, the rest of the buffer still counts. */
  upload(buffer: DeviceBuffer, bytes: Uint8Array, byteOffset?: number): void {
    // A write joins the GPU's queue at once, ahead of the open batch.
    if (buffer.lastBatch === this.#openNumber) this.flush();
    this.progress.begin();
    const verdict = watch(this.#device, `upload ${bytes.length} bytes`, () => {
      const start = byteOffset ?? 0;
      if (!this.#uploads?.write(buffer.handle, start, bytes)) writeWords(this.#device.queue, buffer, start, bytes);
    });
    this.#follow([{ kind: 'upload', buffers: [buffer], isPart: byteOffset !== undefined }], verdict, bytes.length, 0);
  }

  async read(buffer: DeviceBuffer, byteOffset: number, byteLength: number): Promise<Uint8Array> {
    const start = byteOffset - (byteOffset % 4);
    const size = Math.ceil((byteOffset + byteLength - start) / 4) * 4;
    const command: ReadCommand = { kind: 'read', buffers: [buffer], start, size };
    // The driver may refuse a large staging buffer too.
    if (buffer.isForeign || buffer.isDoubtful || size >= LARGE_BYTES) this.flush();
    this.#add(command);
    this.flush();
    const { started } = this.progress;
    const drained = command.staging && this.#staging.drain(command.staging, byteOffset - start, byteLength);
    const [mapped] = await Promise.allSettled([drained, this.#settled]);
    this.#assertAlive();
    if (command.fault) throw this.#report(command.fault);
    if (mapped.status === 'rejected') throw readFailure(mapped.reason, byteLength);
    this.progress.reach(started);
    return mapped.value as Uint8Array;
  }

  async synchronize(): Promise<void> {
    this.flush();
    await Promise.all([this.progress.catchUp(), this.#settled]);
    this.#assertAlive();
    if (this.#unreported) throw this.#report(this.#unreported);
  }

  hasPendingWork(): boolean {
    return this.#open.length > 0 || this.progress.isBusy;
  }

  /** Destroys a buffer, once no unsubmitted command needs it. */
  destroy(buffer: DeviceBuffer): void {
    if (buffer.lastBatch === this.#openNumber) this.#doomed.push(buffer);
    else {
      buffer.handle?.destroy();
      this.progress.addGarbage(buffer.size);
    }
  }

  flush(): void {
    const commands = this.#open;
    if (commands.length === 0) return;
    const operations = this.#openLeast;
    this.#open = [];
    this.#openNumber++;
    this.#openBytes = this.#openMost = this.#openLeast = 0;
    this.submits++;
    this.progress.begin();
    const verdict = watch(this.#device, 'run a batch of kernels', () => this.#encoder.submit(commands, this.#profiler));
    this.#follow(commands, verdict, 0, operations);
    for (const buffer of this.#doomed.splice(0)) this.destroy(buffer);
  }

  startProfile(): () => Promise<KernelTiming[]> {
    this.flush();
    const profiler = new Profiler(this.#device, this.#staging, BATCH_SIZE);
    this.#profiler = profiler;
    return async () => {
      this.flush();
      this.#profiler = undefined;
      const [timings] = await Promise.allSettled([profiler.finish()]);
      await this.synchronize();
      if (timings.status === 'fulfilled') return timings.value;
      throw new DeviceError(`profile: the timestamps could not be read: ${messageOf(timings.reason)}`);
    };
  }

  dispose(): void {
    this.flush();
    this.#encoder.dispose();
    this.#staging.dispose();
    this.#uploads?.dispose();
  }

  /** A command that WebGPU refuses takes its whole submit with it, so these run alone. */
  #mayBeRefused({ recipe, pipeline, buffers }: DispatchCommand): boolean {
    if (recipe.userLines !== undefined && pipeline.status !== 'valid') return true;
    for (const { isForeign, isDoubtful } of buffers) {
      // A loop that never yields never learns of the driver's answer, and must not pay for that without end.
      if (isForeign || (isDoubtful && this.progress.backlog < LONG_BACKLOG)) return true;
    }
    return false;
  }

  #add(command: BatchCommand): void {
    for (const buffer of command.buffers) {
      buffer.lastBatch = this.#openNumber;
      this.#openBytes += buffer.size;
    }
    const mostBytes = this.progress.isBusy ? BATCH_BYTES.whileBusy : BATCH_BYTES.whileIdle;
    if (this.#open.push(command) === BATCH_SIZE || this.#openBytes >= mostBytes) this.flush();
    if (this.#isFlushScheduled) return;
    this.#isFlushScheduled = true;
    if (this.progress.backlog < LONG_BACKLOG) queueMicrotask(this.#flushAsScheduled);
    else setTimeout(this.#flushAsScheduled);
  }

  readonly #flushAsScheduled = (): void => {
    this.#isFlushScheduled = false;
    this.flush();
  };

  #follow(commands: readonly Command[], verdict: Promise<Fault | undefined>, bytes: number, operations: number): void {
    const end = this.progress.add(commands.length, bytes, operations);
    this.#settled = this.#settled.then(async () => {
      let fault = await verdict;
      if (fault) {
        fault = (await Promise.all(refusalsBehind(commands))).find(Boolean) ?? fault;
        this.#unreported ??= fault;
        this.#lastFailure = end;
        this.#encoder.forgetBindGroups();
      }
      if (this.#lastFailure) settle(commands, fault);
    });
  }

  /** Work that was refused ends at once, and says nothing of the GPU's speed. */
  async #learnSpeed(from: Mark, to: Mark, milliseconds: number): Promise<void> {
    await this.#settled;
    if (this.#lastFailure && this.#lastFailure.commands > from.commands) return;
    this.#pace.observe(to.operations - from.operations, milliseconds);
  }

  #report(fault: Fault): Fault {
    if (this.#unreported === fault) this.#unreported = undefined;
    return fault;
  }

  #assertAlive(): void {
    if (this.#loss !== undefined) throw new DeviceLostError(`The GPU was lost: ${this.#loss}`);
  }
}

/** With no error on record, a buffer fails to reach the host only if that has no room for it, or the device is lost. */
function readFailure(cause: unknown, bytes: number): Error {
  return cause instanceof RangeError
    ? new OutOfMemoryError(`The host cannot allocate ${bytes} bytes for a read: ${cause.message}`, { cause })
    : new DeviceLostError(`The GPU was lost during a read: ${messageOf(cause)}`, { cause });
}

/** `writeBuffer` takes only whole words, and no shared memory. */
function writeWords(queue: GPUQueue, { handle }: DeviceBuffer, start: number, bytes: Uint8Array): void {
  const whole = bytes.length - (bytes.length % 4);
  const isShared = Object.prototype.toString.call(bytes.buffer) === '[object SharedArrayBuffer]';
  const source = (isShared ? new Uint8Array(bytes) : bytes) as Uint8Array<ArrayBuffer>;
  if (whole > 0) queue.writeBuffer(handle, start, source, 0, whole);
  if (whole === bytes.length) return;
  const tail = new Uint8Array(4);
  tail.set(bytes.subarray(whole));
  queue.writeBuffer(handle, start + whole, tail);
}
