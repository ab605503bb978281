import type { Backend, Kernel, Program } from '@tensorloom/core/backend';

/** NaN in every float format, a huge integer, and no valid bool. */
const GARBAGE = 0x7fff7f7f;

interface DirtyProgram extends Program {
  readonly inner: Program;
  readonly inPlace: boolean;
}

/**
 * The same backend, but every buffer is full of garbage wherever the interface says that it may be: when it is new, past
 * the end of an upload, and in the outputs and scratch of each launch. Fresh memory is zero, which hides a kernel that
 * skips an element or reads one too many.
 */
export function dirty(backend: Backend, isOn: () => boolean): Backend<unknown, DirtyProgram> {
  const capacities = new Map<unknown, number>();
  const sourceOf = backend.sourceOf?.bind(backend);
  let garbage = new Uint8Array(0);
  const soil = (buffer: unknown) => {
    if (!isOn()) return;
    const capacity = capacities.get(buffer) ?? 0;
    if (garbage.length < capacity) garbage = new Uint8Array(new Uint32Array(capacity / 4).fill(GARBAGE).buffer);
    backend.write(buffer, garbage.subarray(0, capacity));
  };

  return {
    // The lowest priority, so that an `init()` during the run does not choose it.
    info: { ...backend.info, priority: -Infinity },
    allocate(bytes) {
      const buffer = backend.allocate(bytes);
      capacities.set(buffer, bytes);
      return buffer;
    },
    free(buffer) {
      capacities.delete(buffer);
      backend.free(buffer);
    },
    write(buffer, bytes) {
      soil(buffer);
      backend.write(buffer, bytes);
    },
    prepare(kernel: Kernel) {
      const inner = backend.prepare(kernel);
      return { inner, scratch: inner.scratch, inPlace: kernel.inPlace === true };
    },
    launch({ inner, inPlace }, launch) {
      for (const buffer of inPlace ? launch.scratch : [...launch.scratch, ...launch.outputs]) soil(buffer);
      backend.launch(inner, launch);
    },
    writeAt: backend.writeAt?.bind(backend),
    read: backend.read.bind(backend),
    offers: backend.offers,
    supports: backend.supports.bind(backend),
    synchronize: backend.synchronize.bind(backend),
    dispose: backend.dispose.bind(backend),
    readSync: backend.readSync?.bind(backend),
    hasPendingWork: backend.hasPendingWork?.bind(backend),
    makeRoom: backend.makeRoom?.bind(backend),
    counters: backend.counters?.bind(backend),
    startProfile: backend.startProfile?.bind(backend),
    sourceOf: sourceOf && (({ inner }) => sourceOf(inner)),
    lost: backend.lost,
    readSyncHint: backend.readSyncHint,
  };
}
