import { MAP_READ, USAGE } from '../device/flags.js';
import { ceilPowerOfTwo } from '../device/sizes.js';

const SMALLEST = 256;
const LARGEST_KEPT = 2 ** 20;
const MOST_KEPT = 16;

/** The mappable buffers that reads go through. Each batch in flight has its own, and small ones are kept for reuse. */
export class StagingPool {
  readonly #device: GPUDevice;
  readonly #idle: GPUBuffer[] = [];

  constructor(device: GPUDevice) {
    this.#device = device;
  }

  /** `bytes` is a multiple of 4. */
  acquire(bytes: number): GPUBuffer {
    const size = bytes > LARGEST_KEPT ? bytes : Math.max(SMALLEST, ceilPowerOfTwo(bytes));
    const index = this.#idle.findIndex((buffer) => buffer.size === size);
    if (index >= 0) return this.#idle.splice(index, 1)[0];
    return this.#device.createBuffer({ label: 'staging', size, usage: USAGE.mapRead | USAGE.copyTarget });
  }

  /** Waits for the copy into `staging`, which must have been submitted, has `copy` take what it wants, and takes the buffer back. */
  async drain<Copy>(staging: GPUBuffer, copy: (mapped: Uint8Array) => Copy): Promise<Copy> {
    try {
      await this.#map(staging);
      const copied = copy(new Uint8Array(staging.getMappedRange()));
      staging.unmap();
      if (staging.size > LARGEST_KEPT) staging.destroy();
      else if (this.#idle.push(staging) > MOST_KEPT) this.#idle.shift()?.destroy();
      return copied;
    } catch (error) {
      staging.destroy();
      throw error;
    }
  }

  dispose(): void {
    for (const buffer of this.#idle.splice(0)) buffer.destroy();
  }

  /** The driver may have refused a large one. The read reports that, so WebGPU need not print it. */
  #map(staging: GPUBuffer): Promise<unknown> {
    if (staging.size <= LARGEST_KEPT) return staging.mapAsync(MAP_READ);
    this.#device.pushErrorScope('validation');
    try {
      return staging.mapAsync(MAP_READ);
    } finally {
      this.#device.popErrorScope().catch(() => {});
    }
  }
}
