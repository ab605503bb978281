import type { DType } from '../data/dtype.js';
import type { Kernel } from '../kernel/kernel.js';

/**
 * The first version of the interface, which has the primitives alone. It never changes. A plugin states the version that it was
 * written for as a literal, today 2, since a number taken from the installed core would always match.
 */
export const API_VERSION = 1;

/** For each kind of kernel, the features that a backend has: optional operands and scalars, options, and formulas. */
export type KernelOffers = { readonly [Kind in Kernel['kind']]?: readonly string[] };

/** How `init()` ranks backends. The highest that can start becomes the default. */
export const PRIORITY = { hardwareGpu: 400, fastCpu: 300, softwareGpu: 200, reference: 100 } as const;

/** What a running backend says about itself. */
export interface DeviceInfo {
  /** The hardware or driver, in words. */
  readonly adapter: string;
  /** The optional features in use. */
  readonly features: readonly string[];
  readonly limits: DeviceLimits;
  readonly dtypes: readonly DType[];
  readonly priority: number;
}

/** The two limits that core obeys, and any others that the backend wants to show. */
export interface DeviceLimits {
  /** The most bytes in one buffer. */
  readonly maxBufferSize: number;
  /** The most inputs that `compile` may fuse into one kernel. At least 5. */
  readonly maxKernelInputs: number;
  readonly [other: string]: number;
}

/** A kernel made ready to run. Backends add whatever they need. */
export interface Program {
  /** The sizes in bytes of temporary buffers that each launch needs. Core lends them from its pool. */
  readonly scratch?: readonly number[];
}

/** What changes from one launch of a program to the next. */
export interface Launch<Buffer> {
  /** One for each of the kernel's inputs. The same buffer may appear twice, but never among the outputs too. */
  readonly inputs: readonly Buffer[];
  /** Their contents are garbage, unless the kernel is `inPlace`. */
  readonly outputs: readonly Buffer[];
  readonly scratch: readonly Buffer[];
  readonly scalars: readonly number[];
  /** A hint that the program will be launched again with this very list of scalars, as in a compiled function. */
  readonly repeats?: boolean;
}

/** What a backend may count for itself. Without it, a launch is one dispatch and a `prepare` one compiled kernel. */
export interface WorkCounters {
  readonly dispatches: number;
  readonly submits: number;
  readonly kernelsCompiled: number;
}

/** One run of one kernel. */
export interface KernelTiming {
  readonly name: string;
  /** Milliseconds since the first kernel of the profile began. */
  readonly start: number;
  /** Milliseconds. */
  readonly duration: number;
}

/**
 * A started backend. It may queue work, but everything must take effect in the order of the calls: core reuses a
 * buffer, or frees it, as soon as the last launch or read that needs it has been called.
 */
export interface Backend<Buffer = unknown, Prepared extends Program = Program> {
  readonly info: DeviceInfo;
  /** `bytes` is a positive multiple of 16. Core pools buffers, so this need not be fast. */
  allocate(bytes: number): Buffer;
  free(buffer: Buffer): void;
  /** Copies `bytes` to the start of the buffer before it returns. */
  write(buffer: Buffer, bytes: Uint8Array): void;
  /** As `write`, from a multiple of 16 on, and it keeps the other bytes. Files then load in parts, with less memory. */
  writeAt?(buffer: Buffer, byteOffset: number, bytes: Uint8Array): void;
  /**
   * Gives a copy in an `ArrayBuffer` of its own. Rejects if the work that made the contents failed. `isFollowed` is a hint
   * that another read comes at once, so that both can be fetched together.
   */
  read(buffer: Buffer, byteOffset: number, byteLength: number, isFollowed?: boolean): Promise<Uint8Array>;
  /** As `read`. It makes `dataSync()` work, and lets tensors print their values. */
  readSync?(buffer: Buffer, byteOffset: number, byteLength: number): Uint8Array;
  /** What it runs besides the primitives in their plain form. Core gives it no fused kind and no feature that is not here. */
  readonly offers?: KernelOffers;
  /** May still decline a kernel that it offers, say for its sizes. Core then spells the work in simpler kernels. */
  supports(kernel: Kernel): boolean;
  /** Core caches the result, and drops it without notice. */
  prepare(kernel: Kernel): Prepared;
  launch(program: Prepared, launch: Launch<Buffer>): void;
  /** Resolves once all work so far is done. Rejects if any of it failed. */
  synchronize(): Promise<void>;
  /** Frees everything, buffers that are still allocated included. */
  dispose(): void | Promise<void>;

  /**
   * For backends that compile slowly, off this thread: readies a program for launches with this `repeats`, though after those
   * that a launch is waiting for. It resolves when that is over, and never rejects: a launch tells of any failure.
   */
  precompile?(program: Prepared, repeats: boolean): Promise<void>;
  /** For backends that queue work: whether some is unfinished. */
  hasPendingWork?(): boolean;
  /**
   * For backends that queue work: blocks, or throws, if too much is queued. Core calls it before an op, an upload or a
   * compiled call changes anything.
   */
  makeRoom?(): void;
  /** Resolves, with the cause, if the device goes away by itself. */
  readonly lost?: Promise<string>;
  counters?(): WorkCounters;
  /** For backends that queue work: starts timing kernels, and returns the function that stops it. */
  startProfile?(): () => Promise<KernelTiming[]>;
  /** The code that a program runs, for people to read. It makes `compiled.source()` work. */
  sourceOf?(program: Prepared): string;
  /** Ends the message that says that `dataSync()` does not work here. */
  readonly readSyncHint?: string;
}

/** The options that every plugin takes. */
export interface PluginOptions {
  /** The name to register under, so that two of a kind can run side by side. */
  readonly name?: string;
  /** The most bytes that the device may hold. Beyond it, ops throw `OutOfMemoryError`. */
  readonly memoryLimit?: number;
}

/** A backend that has not been started. Making or registering one does no work. */
export interface BackendPlugin extends PluginOptions {
  /** The family, such as `'webgpu'`. Custom kernels choose their implementation by it. */
  readonly kind: string;
  readonly name: string;
  /** The version of this interface and of the kernel format that it was written for, as a literal. */
  readonly apiVersion: number;
  /** What it was made with. Plugins whose options are equal count as the same. */
  readonly options?: object;
  /** Finds the priority cheaply, or rejects with the reason it cannot run. Without it, `init()` starts it to ask. */
  probe?(): Promise<number>;
  start(): Backend | Promise<Backend>;
}

/** The offers of a backend that keeps a table of its kernels, each with its features. */
export function offersOf(
  kinds: { readonly [Kind in Kernel['kind']]?: { readonly features?: readonly string[] } },
): KernelOffers {
  return Object.fromEntries(Object.entries(kinds).map(([kind, { features = [] }]) => [kind, features]));
}
