import {
  type Backend,
  type CustomKernel,
  DeviceError,
  type DeviceInfo,
  DeviceLostError,
  DTYPES,
  type Kernel,
  type Launch,
  messageOf,
  PRIORITY,
  type Program,
  runHostKernel,
  takeHostMemory,
  type WorkCounters,
} from '@tensorloom/core/backend';
import type { Target } from './assembler/code.js';
import { OFFERS, planKernel, supportsKernel } from './kernels/index.js';
import { Heap, MOST_BYTES, type Region } from './runtime/heap.js';
import { Modules } from './runtime/modules.js';
import { type Pass, preparePasses, writeFrame } from './runtime/passes.js';
import type { Team } from './threads/team.js';

interface WasmProgram extends Program {
  readonly passes: readonly Pass[];
  readonly custom?: CustomKernel;
}

/** Runs each kernel as it is launched, on the calling thread and, if it is large, on the team's workers too. */
export class WasmBackend implements Backend<Region, WasmProgram> {
  readonly info: DeviceInfo;
  readonly offers = OFFERS;
  readonly lost?: Promise<string>;
  readonly #threads: number;
  /** Gone after `dispose`, so that a device which is still held does not hold the memory. */
  #parts?: { readonly heap: Heap; readonly modules: Modules; readonly team?: Team };
  #counters = { dispatches: 0, submits: 0, kernelsCompiled: 0 };

  constructor(target: Target, memory: WebAssembly.Memory, team?: Team) {
    this.#parts = { heap: new Heap(memory), modules: new Modules(target, memory), team };
    this.lost = team?.lost;
    this.#threads = team?.size ?? 1;
    this.info = {
      adapter: `Wasm SIMD on ${team ? `${team.size} threads` : 'one thread'}`,
      features: ['simd', ...(target.fusedMultiplyAdd ? ['relaxed-simd'] : []), ...(team ? ['threads'] : [])],
      // More inputs than this are more streams than a processor prefetches.
      limits: { maxBufferSize: MOST_BYTES, maxKernelInputs: 16, threads: this.#threads },
      dtypes: DTYPES.filter((dtype) => dtype !== 'float64'),
      priority: PRIORITY.fastCpu,
    };
  }

  get #live() {
    if (!this.#parts) throw new DeviceError('The Wasm backend was disposed');
    this.#parts.team?.settle();
    return this.#parts;
  }

  allocate(bytes: number): Region {
    return this.#live.heap.allocate(bytes);
  }

  free(region: Region): void {
    this.#parts?.heap.free(region);
  }

  write({ address }: Region, bytes: Uint8Array): void {
    this.#live.heap.bytes.set(bytes, address);
  }

  writeAt({ address }: Region, byteOffset: number, bytes: Uint8Array): void {
    this.#live.heap.bytes.set(bytes, address + byteOffset);
  }

  async read(region: Region, byteOffset: number, byteLength: number): Promise<Uint8Array> {
    return this.readSync(region, byteOffset, byteLength);
  }

  readSync({ address }: Region, byteOffset: number, byteLength: number): Uint8Array {
    const stored = this.#live.heap.bytes.subarray(address + byteOffset, address + byteOffset + byteLength);
    return takeHostMemory(byteLength, () => stored.slice());
  }

  supports(kernel: Kernel): boolean {
    return supportsKernel(kernel);
  }

  prepare(kernel: Kernel): WasmProgram {
    if (kernel.kind === 'custom') return { passes: [], custom: kernel };
    const { modules } = this.#live;
    const plan = planKernel(kernel, this.#threads);
    const passes = preparePasses(plan, modules);
    this.#counters.kernelsCompiled = modules.compiledCount;
    return { passes, scratch: plan.scratch };
  }

  launch({ passes, custom }: WasmProgram, launch: Launch<Region>): void {
    const { heap, modules, team } = this.#live;
    this.#counters.dispatches++;
    if (custom) runHostKernel(custom, launch, ({ address, length }) => heap.bytes.subarray(address, address + length));
    for (const pass of passes) {
      const { module, tasks, seats, stage } = pass;
      writeFrame(heap, pass, launch);
      const entry = modules.entryOf(module);
      try {
        if (seats > 1 && team?.canShare(module)) team.run(module, entry, tasks, seats);
        else for (let task = 0; task < tasks; task++) entry(task, 0);
      } catch (cause) {
        if (cause instanceof DeviceLostError) throw cause;
        throw new DeviceError(`The Wasm kernel '${stage.name}' failed: ${messageOf(cause)}`, { cause });
      }
    }
  }

  async synchronize(): Promise<void> {}

  counters(): WorkCounters {
    return { ...this.#counters };
  }

  sourceOf({ passes }: WasmProgram): string {
    return passes.map(({ stage }) => this.#live.modules.listing(stage)).join('\n\n');
  }

  async dispose(): Promise<void> {
    const team = this.#parts?.team;
    this.#parts = undefined;
    await team?.stop();
  }
}
