import type { Kernel, KernelTiming, Launch } from '@tensorloom/core/backend';
import { type GpuProgram, WebGpuBackend } from '../backend.js';
import type { DeviceBuffer } from '../memory/buffer.js';
import type { WebGpuOptions } from '../options.js';

/** The backend as the worker offers it: buffers and programs go by numbers that the caller picks. */
export function createService() {
  let starting: Promise<WebGpuBackend>;
  let backend: WebGpuBackend;
  let stopProfile: () => Promise<KernelTiming[]>;
  const buffers = new Map<number, DeviceBuffer>();
  const programs = new Map<number, GpuProgram>();
  const buffer = (id: number) => buffers.get(id) as DeviceBuffer;

  return {
    async start(options: WebGpuOptions) {
      starting = WebGpuBackend.start(options);
      backend = await starting;
      return { info: backend.info, offers: backend.offers };
    },
    allocate(id: number, bytes: number) {
      buffers.set(id, backend.allocate(bytes));
    },
    free(id: number) {
      backend.free(buffer(id));
      buffers.delete(id);
    },
    write: (id: number, bytes: Uint8Array) => backend.write(buffer(id), bytes),
    writeAt: (id: number, byteOffset: number, bytes: Uint8Array) => backend.writeAt(buffer(id), byteOffset, bytes),
    read: (id: number, byteOffset: number, byteLength: number) => backend.read(buffer(id), byteOffset, byteLength),
    prepare(id: number, kernel: Kernel) {
      const program = backend.prepare(kernel);
      programs.set(id, program);
      return program.scratch;
    },
    forget(id: number) {
      programs.delete(id);
    },
    sourceOf: (id: number) => backend.sourceOf(programs.get(id) as GpuProgram),
    supports: (kernel: Kernel) => backend.supports(kernel),
    launch(id: number, { inputs, outputs, scratch, scalars }: Launch<number>) {
      const resolved = {
        inputs: inputs.map(buffer),
        outputs: outputs.map(buffer),
        scratch: scratch.map(buffer),
        scalars,
      };
      backend.launch(programs.get(id) as GpuProgram, resolved);
    },
    /** Lists of scalars arrive as copies, so no launch here repeats. */
    precompile: (id: number) => backend.precompile(programs.get(id) as GpuProgram, false),
    synchronize: () => backend.synchronize(),
    /** As `synchronize`, but it leaves failures to the reads. */
    async catchUp() {
      backend.queue.flush();
      await backend.queue.progress.catchUp();
    },
    hasPendingWork: () => backend.hasPendingWork(),
    counters: () => backend.counters(),
    startProfile() {
      stopProfile = backend.startProfile();
    },
    stopProfile: () => stopProfile(),
    whenLost: () => backend.lost,
    /** Dawn aborts the process if its thread ends while it owes a promise, so this waits for all of them. */
    async dispose() {
      if (!(await starting.catch(() => undefined))) return;
      await backend.synchronize().catch(() => {});
      await backend.pipelines.stop();
      backend.dispose();
      await backend.lost;
    },
  };
}

export type Service = ReturnType<typeof createService>;
