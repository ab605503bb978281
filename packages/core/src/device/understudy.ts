import { Device } from './device.js';
import type { Backend } from './interface.js';

/**
 * A device on which work only has `device` compile its kernels, so that they are ready when the same work comes in earnest.
 * It has no memory, its reads give zeros, and `synchronize` waits for the compiler. There is none if `device` gains nothing.
 */
export function understudyOf(device: Device): Device | undefined {
  const { name, kind, backend: real } = device;
  if (!real.precompile) return undefined;
  const compiling: unknown[] = [];
  const backend: Backend = {
    info: real.info,
    offers: real.offers,
    allocate: () => ({}),
    free() {},
    write() {},
    read: async (_buffer, _byteOffset, byteLength) => new Uint8Array(byteLength),
    supports: (kernel) => real.supports(kernel),
    prepare: (kernel) => real.prepare(kernel),
    launch(program, { repeats = false }) {
      device.assertUsable();
      compiling.push(real.precompile?.(program, repeats));
    },
    synchronize: async () => void (await Promise.all(compiling.splice(0))),
    hasPendingWork: () => compiling.length > 0,
    dispose() {},
  };
  return new Device({ name, kind, apiVersion: 2, start: () => backend }, backend);
}
