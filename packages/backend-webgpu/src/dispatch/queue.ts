import { DeviceError, DeviceLostError, type KernelTiming, messageOf } from '@tensorloom/core/backend';
import { type Fault, watch } from '../device/error-scope.js';
import type { KernelLimits } from '../device/limits.js';
import type { DeviceBuffer } from '../memory/buffer.js';
import { StagingPool } from '../memory/staging.js';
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

/** For the fastest memory, about a millisecond of work. A GPU that is known to have none is not kept waiting so long. */
const BATCH_BYTES = { whileBusy: 2 ** 32, whileIdle: 2 ** 28 };

/**
 * Gathers commands into batches, submits them, and follows their verdicts. A batch is submitted when it is full, when
 * something needs its results, and at the latest when the code that is queueing it yields.
 */
export class Queue {
  dispatches = 0;
  submits = 0;
  readonly #device: GPUDevice;
  readonly #staging: StagingPool;
  readonly #encoder: Encoder;
  #open: BatchCommand[] = [];
  #openNumber = 0;
  /** The sizes of the buffers that the open batch uses, each time it uses them. */
  #openBytes = 0;
  /** Freed, but still used by the open batch. */
  #doomed: DeviceBuffer[] = [];
  #isFlushScheduled = false;
  /** Resolves when every batch so far has been settled. */
  #settled: Promise<void> = Promise.resolve();
  /** How many of `#started` submits and uploads the GPU is known to have finished. */
  #finished = 0;
  #started = 0;
  #isAwaitingGpu = false;
  /** The first failure that no read or `synchronize` has told of. */
  #unreported?: Fault;
  /** Until something fails, there is no fault to follow. */
  #hasFailed = false;
  #loss?: string;
  #profiler?: Profiler;

  constructor(device: GPUDevice, limits: KernelLimits) {
    this.#device = device;
    this.#staging = new StagingPool(device);
    this.#encoder = new Encoder(device, limits, this.#staging);
    device.lost.then(({ message, reason }) => {
      this.#loss = message || reason;
    });
  }

  dispatch(command: DispatchCommand): void {
    // A command that WebGPU refuses takes its whole submit with it, so a user's shader runs alone until it is known good.
    const isDoubtful = command.recipe.userLines !== undefined && command.pipeline.status !== 'valid';
    if (isDoubtful) this.flush();
    this.dispatches++;
    this.#add(command);
    if (isDoubtful || command.buffers.some(({ isForeign }) => isForeign)) this.flush();
  }

  upload(buffer: DeviceBuffer, bytes: Uint8Array): void {
    // A write joins the GPU's queue at once, ahead of the open batch.
    if (buffer.lastBatch === this.#openNumber) this.flush();
    const verdict = watch(this.#device, `upload ${bytes.length} bytes`, () =>
      writeWords(this.#device.queue, buffer, bytes),
    );
    this.#follow([{ kind: 'upload', buffers: [buffer] }], verdict);
  }

  async read(buffer: DeviceBuffer, byteOffset: number, byteLength: number): Promise<Uint8Array> {
    const start = byteOffset - (byteOffset % 4);
    const size = Math.ceil((byteOffset + byteLength - start) / 4) * 4;
    const command: ReadCommand = { kind: 'read', buffers: [buffer], start, size };
    this.#add(command);
    this.flush();
    const started = this.#started;
    const drained = command.staging && this.#staging.drain(command.staging, byteOffset - start, byteLength);
    const [mapped] = await Promise.allSettled([drained, this.#settled]);
    this.#assertAlive();
    if (command.fault) throw this.#report(command.fault);
    // With no error on record, only a lost device fails to map.
    if (mapped.status === 'rejected')
      throw new DeviceLostError(`The GPU was lost during a read: ${messageOf(mapped.reason)}`);
    this.#finished = Math.max(this.#finished, started);
    return mapped.value as Uint8Array;
  }

  async synchronize(): Promise<void> {
    this.flush();
    await Promise.all([this.#awaitGpu(), this.#settled]);
    this.#assertAlive();
    if (this.#unreported) throw this.#report(this.#unreported);
  }

  hasPendingWork(): boolean {
    return this.#open.length > 0 || this.#finished < this.#started;
  }

  /** Destroys a buffer, once no unsubmitted command needs it. */
  destroy(buffer: DeviceBuffer): void {
    if (buffer.lastBatch === this.#openNumber) this.#doomed.push(buffer);
    else buffer.handle?.destroy();
  }

  flush(): void {
    const commands = this.#open;
    if (commands.length === 0) return;
    this.#open = [];
    this.#openNumber++;
    this.#openBytes = 0;
    this.submits++;
    const verdict = watch(this.#device, 'run a batch of kernels', () => this.#encoder.submit(commands, this.#profiler));
    this.#follow(commands, verdict);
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
  }

  #add(command: BatchCommand): void {
    for (const buffer of command.buffers) {
      buffer.lastBatch = this.#openNumber;
      this.#openBytes += buffer.size;
    }
    const mostBytes = this.#finished < this.#started ? BATCH_BYTES.whileBusy : BATCH_BYTES.whileIdle;
    if (this.#open.push(command) === BATCH_SIZE || this.#openBytes >= mostBytes) this.flush();
    if (this.#isFlushScheduled) return;
    this.#isFlushScheduled = true;
    queueMicrotask(() => {
      this.#isFlushScheduled = false;
      this.flush();
    });
  }

  #follow(commands: readonly Command[], verdict: Promise<Fault | undefined>): void {
    this.#started++;
    if (!this.#isAwaitingGpu) this.#trackGpu();
    this.#settled = this.#settled.then(async () => {
      let fault = await verdict;
      if (fault) {
        fault = (await Promise.all(refusalsBehind(commands))).find(Boolean) ?? fault;
        this.#unreported ??= fault;
        this.#hasFailed = true;
        this.#encoder.forgetBindGroups();
      }
      if (this.#hasFailed) settle(commands, fault);
    });
  }

  /** Keeps `#finished` current, with one wait at a time however many submits there are. */
  async #trackGpu(): Promise<void> {
    this.#isAwaitingGpu = true;
    while (this.#finished < this.#started) await this.#awaitGpu();
    this.#isAwaitingGpu = false;
  }

  async #awaitGpu(): Promise<void> {
    const started = this.#started;
    // It rejects only for a lost device, which callers learn of from `#assertAlive`.
    await this.#device.queue.onSubmittedWorkDone().catch(() => {});
    this.#finished = Math.max(this.#finished, started);
  }

  #report(fault: Fault): Fault {
    if (this.#unreported === fault) this.#unreported = undefined;
    return fault;
  }

  #assertAlive(): void {
    if (this.#loss !== undefined) throw new DeviceLostError(`The GPU was lost: ${this.#loss}`);
  }
}

/** `writeBuffer` takes only whole words, and no shared memory. */
function writeWords(queue: GPUQueue, { handle }: DeviceBuffer, bytes: Uint8Array): void {
  const whole = bytes.length - (bytes.length % 4);
  const isShared = Object.prototype.toString.call(bytes.buffer) === '[object SharedArrayBuffer]';
  const source = (isShared ? new Uint8Array(bytes) : bytes) as Uint8Array<ArrayBuffer>;
  if (whole > 0) queue.writeBuffer(handle, 0, source, 0, whole);
  if (whole === bytes.length) return;
  const tail = new Uint8Array(4);
  tail.set(bytes.subarray(whole));
  queue.writeBuffer(handle, whole, tail);
}
