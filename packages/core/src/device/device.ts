import { checkFunction } from '../data/arguments.js';
import { markWithCopy } from '../data/copies.js';
import { DeviceError, DeviceLostError, DisposedError, messageOf } from '../data/errors.js';
import { KernelCache } from '../kernel/cache.js';
import type { Kernel } from '../kernel/kernel.js';
import { featuresOf, isPrimitive, simplify } from '../kernel/kinds.js';
import { Allocator, type Block } from './allocator.js';
import { shareThread } from './event-loop.js';
import type { Backend, BackendPlugin, DeviceInfo, KernelTiming, Launch, Program, WorkCounters } from './interface.js';
import { Profile } from './profile.js';
import { Reclaimer } from './reclaimer.js';

/** A device's counters. All but the first and the sizes of memory only ever grow. */
export interface DeviceStats extends WorkCounters {
  /** Tensors and variables that have not been disposed. */
  readonly liveTensors: number;
  /** The bytes of live storage, counted once however many views share it. */
  readonly liveBytes: number;
  /** The most that was ever live, with the scratch memory of the kernel that was running. */
  readonly peakBytes: number;
  /** Freed memory that is kept for reuse, with the buffers that compiled functions keep between calls. */
  readonly pooledBytes: number;
  readonly uploadedBytes: number;
  readonly downloadedBytes: number;
  /** Writes to a variable that had to copy it first, because something else could see the old value. */
  readonly copiesOnWrite: number;
}

/** Why a device ended. */
export interface DeviceLoss {
  readonly reason: 'lost' | 'disposed';
  readonly message: string;
}

/** A backend's program, with the name that profiles show. */
export interface PreparedKernel {
  readonly name: string;
  readonly program: Program;
}

/** A started backend, and the home of the tensors made on it. Get one from `init` or `getDevice`. */
export class Device {
  /** The name that its plugin was registered under. */
  readonly name: string;
  /** The family of its backend, such as `'cpu'` or `'webgpu'`. */
  readonly kind: string;
  readonly info: DeviceInfo;
  /** Resolves when the device is lost or disposed. */
  readonly lost: Promise<DeviceLoss>;

  /** @internal */ readonly backend: Backend;
  /** @internal */ readonly allocator: Allocator;
  /** @internal */ loss?: DeviceLoss;
  /** @internal Each replaces something that core keeps on the device, as the failed work may have spoiled it. */
  readonly repairs: (() => void)[] = [];
  /** @internal */ readonly tally = {
    liveTensors: 0,
    liveBytes: 0,
    peakBytes: 0,
    dispatches: 0,
    submits: 0,
    kernelsCompiled: 0,
    uploadedBytes: 0,
    downloadedBytes: 0,
    copiesOnWrite: 0,
  };

  /** What the backend has said about each kernel so far. */
  readonly #kernels = new KernelCache((): { isSupported?: boolean; prepared?: PreparedKernel } => ({}));
  /** Absent if the backend queues its work and can only be read by waiting, which lets the event loop run anyway. */
  readonly #reclaimer?: Reclaimer;
  #announceLoss: (loss: DeviceLoss) => void = () => {};
  #disposal?: Promise<void>;
  #profiling = false;
  #hostTimeline?: KernelTiming[];

  static {
    markWithCopy(Device.prototype);
  }

  /** @internal */
  constructor(plugin: BackendPlugin, backend: Backend) {
    this.name = plugin.name;
    this.kind = plugin.kind;
    this.info = backend.info;
    this.backend = backend;
    this.allocator = new Allocator(backend, plugin.name, plugin.memoryLimit);
    if (backend.readSync || !backend.hasPendingWork) {
      const capacity = Math.min(plugin.memoryLimit ?? Infinity, backend.info.limits.maxBufferSize);
      this.#reclaimer = new Reclaimer(this.tally, capacity);
    }
    this.lost = new Promise((resolve) => {
      this.#announceLoss = resolve;
    });
    backend.lost?.then((message) => this.#end({ reason: 'lost', message }));
  }

  /** Whether some queued work has not finished. */
  get hasPendingWork(): boolean {
    return !this.loss && (this.backend.hasPendingWork?.() ?? false);
  }

  /** Waits for all work queued so far, and rejects if any of it failed. */
  async synchronize(): Promise<void> {
    this.assertUsable();
    await this.afterTurn(this.backend.synchronize().catch((error) => this.rethrow(error)));
  }

  stats(): DeviceStats {
    return { ...this.tally, ...this.backend.counters?.(), pooledBytes: this.allocator.pooledBytes };
  }

  /** Gives all of `pooledBytes` back to the system. */
  trim(): void {
    this.allocator.trim();
  }

  /** Runs `fn`, which may be async, and measures every kernel that this device runs meanwhile. */
  async profile<Result>(fn: () => Result): Promise<Profile<Awaited<Result>>> {
    this.assertUsable();
    checkFunction('profile', fn);
    if (this.#profiling) throw new DeviceError(`profile: '${this.name}' is already being profiled`);
    const stop = this.backend.startProfile?.() ?? this.#timeOnHost();
    this.#profiling = true;
    let result: Awaited<Result>;
    try {
      result = await fn();
    } catch (error) {
      stop().catch(() => {});
      throw error;
    } finally {
      this.#profiling = false;
    }
    return new Profile(result, await stop().catch((error) => this.rethrow(error)));
  }

  /** Lets pending reads finish, then frees everything on the device. Its tensors cannot be used afterwards. */
  dispose(): Promise<void> {
    this.#disposal ??= (async () => {
      this.#end({ reason: 'disposed', message: 'dispose() was called' });
      // Failed work has been, or would be, reported by its reads; it is no reason to keep the device.
      await this.backend.synchronize().catch(() => {});
      await this.backend.dispose();
    })();
    return this.#disposal;
  }

  /** @internal */
  assertUsable(): void {
    if (!this.loss) return;
    const remedy = `getDevice('${this.name}') starts a new one`;
    if (this.loss.reason === 'disposed') throw new DisposedError(`Device '${this.name}' was disposed; ${remedy}`);
    throw new DeviceLostError(`Device '${this.name}' was lost (${this.loss.message}); ${remedy}`);
  }

  /**
   * @internal Acts on a failure of queued work before the caller hears of it, so that a retry can succeed. It goes by the
   * name, since the backend's errors may come from another copy of core.
   */
  rethrow(error: unknown): never {
    const name = error instanceof Error ? error.name : undefined;
    if (name === 'DeviceLostError') this.#end({ reason: 'lost', message: messageOf(error) });
    if (!this.loss) for (const repair of this.repairs) repair();
    if (name === 'OutOfMemoryError') this.trim();
    throw error;
  }

  /**
   * @internal The outcome of a read, once the event loop has had its turn, if one is due. A backend that computes on this
   * thread answers at once, so a loop that awaits its reads would never let anything else run.
   */
  afterTurn<Result>(read: Promise<Result>): Promise<Result> {
    const turn = this.#reclaimer && (this.#reclaimer.reclaim() ?? shareThread());
    if (!turn) return read;
    this.#reclaimer?.lowerMark();
    return read.finally(() => turn);
  }

  /** @internal */
  addLiveBytes(bytes: number): void {
    this.tally.liveBytes += bytes;
    this.notePeak(this.tally.liveBytes);
  }

  /** @internal */
  notePeak(liveBytes: number): void {
    if (liveBytes > this.tally.peakBytes) this.tally.peakBytes = liveBytes;
  }

  /** @internal Whether the backend has named the kernel's kind with these features. It may still decline the kernel. */
  offers({ kind }: Kernel, features: readonly string[]): boolean {
    const named = this.backend.offers?.[kind];
    return named !== undefined && features.every((feature) => named.includes(feature));
  }

  /** @internal Whether the backend runs the kernel as it is. */
  supports(kernel: Kernel): boolean {
    this.assertUsable();
    const known = this.#kernels.obtain(kernel);
    if (known.isSupported === undefined) {
      const features = featuresOf(kernel);
      const isPlain = features.length === 0 && isPrimitive(kernel);
      known.isSupported = isPlain || (this.offers(kernel, features) && this.backend.supports(simplify(kernel)));
    }
    return known.isSupported;
  }

  /** @internal */
  prepare(kernel: Kernel): PreparedKernel {
    this.assertUsable();
    const known = this.#kernels.obtain(kernel);
    if (!known.prepared) {
      const program = this.backend.prepare(simplify(kernel));
      known.prepared = { name: kernel.kind === 'custom' ? kernel.name : kernel.kind, program };
      this.tally.kernelsCompiled++;
    }
    return known.prepared;
  }

  /** @internal `dispatch`, with scratch from the pool. */
  launch(prepared: PreparedKernel, inputs: unknown[], outputs: unknown[], scalars: readonly number[]): void {
    const scratch: Block[] = [];
    try {
      for (const bytes of prepared.program.scratch ?? []) {
        const block = this.allocator.acquire(bytes);
        scratch.push(block);
        this.addLiveBytes(block.capacity);
      }
      this.dispatch(prepared, { inputs, outputs, scratch: scratch.map(({ buffer }) => buffer), scalars });
    } finally {
      for (const block of scratch) {
        this.addLiveBytes(-block.capacity);
        this.allocator.release(block);
      }
    }
  }

  /** @internal */
  dispatch({ name, program }: PreparedKernel, launch: Launch<unknown>): void {
    const start = this.#hostTimeline ? performance.now() : 0;
    this.backend.launch(program, launch);
    this.#hostTimeline?.push({ name, start, duration: performance.now() - start });
    this.tally.dispatches++;
  }

  /** A backend with no profiler of its own works inside `launch`, so the host's clock measures it. */
  #timeOnHost(): () => Promise<KernelTiming[]> {
    const timeline: KernelTiming[] = [];
    this.#hostTimeline = timeline;
    return async () => {
      this.#hostTimeline = undefined;
      return timeline.map((timing) => ({ ...timing, start: timing.start - timeline[0].start }));
    };
  }

  #end(loss: DeviceLoss): void {
    if (this.loss) return;
    this.loss = loss;
    this.allocator.close();
    this.#kernels.clear();
    this.#announceLoss(loss);
  }
}
