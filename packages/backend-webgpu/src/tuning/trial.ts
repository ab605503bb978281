import {
  bytesPerElement,
  decode,
  encode,
  type Kernel,
  type Launch,
  type Operand,
  spanOf,
} from '@tensorloom/core/backend';
import type { GpuProgram, WebGpuBackend } from '../backend.js';
import { ceilDiv } from '../device/sizes.js';
import type { DeviceBuffer } from '../memory/buffer.js';

/** Long beside Chrome's rounding of timestamps, and beside the host's wait for the queue, which is about a millisecond. */
const BATCH_MILLISECONDS = 12;
/** The step to which Chrome rounds timestamps, in milliseconds. Shorter work may show no time at all. */
const TIMESTAMP_STEP = 0.066;
/** A prime, so that no two rows of an input are the same. */
const PATTERN_LENGTH = 65537;
const SAMPLE_LENGTH = 1024;

export function bytesOf(operand: Operand, { shape }: Kernel): number {
  return (spanOf(shape, operand).last + 1) * bytesPerElement(operand.dtype);
}

/** One kernel with random inputs on a device, on which programs can be timed. */
export class Trial {
  readonly #backend: WebGpuBackend;
  readonly #kernel: Kernel;
  readonly #inputs: readonly DeviceBuffer[];

  constructor(backend: WebGpuBackend, kernel: Kernel) {
    this.#backend = backend;
    this.#kernel = kernel;
    this.#inputs = kernel.inputs.map((input) => {
      const values = Array.from({ length: PATTERN_LENGTH }, () => Math.random() - 0.5);
      const bytes = repeat(encode(values, input.dtype), bytesOf(input, kernel));
      const buffer = this.#allocate(bytes.length);
      backend.write(buffer, bytes);
      return buffer;
    });
  }

  /** The last elements of the result. */
  sample(program: GpuProgram): Promise<number[]> {
    const [output] = this.#kernel.outputs;
    const size = bytesOf(output, this.#kernel);
    const sampled = Math.min(size, SAMPLE_LENGTH * bytesPerElement(output.dtype));
    return this.#withBuffers(program, async (launch) => {
      this.#backend.launch(program, launch);
      return [...decode(await this.#backend.read(launch.outputs[0], size - sampled, sampled), output.dtype)];
    });
  }

  /**
   * The best time of one launch, over batches that take `budget` milliseconds in all. A batch that is too short for the
   * clock only tells how long to make the next.
   */
  time(program: GpuProgram, budget: number): Promise<number> {
    return this.#withBuffers(program, async (launch) => {
      const deadline = performance.now() + budget;
      let best = Infinity;
      for (let runs = 1; best === Infinity || performance.now() < deadline; ) {
        const milliseconds = Math.max(await this.#timeBatch(program, launch, runs), TIMESTAMP_STEP);
        if (milliseconds >= BATCH_MILLISECONDS / 2) best = Math.min(best, milliseconds / runs);
        runs = Math.ceil((runs * BATCH_MILLISECONDS) / milliseconds);
      }
      return best;
    });
  }

  dispose(): void {
    for (const buffer of this.#inputs) this.#backend.free(buffer);
  }

  /**
   * From the first timestamp to the last, so the time in which the GPU waits for the host's next launches counts, and
   * the host's wait for the end does not. Without timestamps that advance, the host's clock has to do.
   */
  async #timeBatch(program: GpuProgram, launch: Launch<DeviceBuffer>, runs: number): Promise<number> {
    const { info, queue } = this.#backend;
    const stop = info.features.includes('timestamp-query') ? queue.startProfile('pass') : undefined;
    const began = performance.now();
    for (let run = 0; run < runs; run++) this.#backend.launch(program, launch);
    if (stop) {
      const span = Math.max(...(await stop()).map(({ start, duration }) => start + duration));
      if (span > 0 || runs === 1) return span;
    } else await queue.synchronize();
    return performance.now() - began;
  }

  async #withBuffers<Result>(
    program: GpuProgram,
    use: (launch: Launch<DeviceBuffer>) => Promise<Result>,
  ): Promise<Result> {
    const size = bytesOf(this.#kernel.outputs[0], this.#kernel);
    const [result, ...scratch] = [size, ...(program.scratch ?? [])].map((bytes) => this.#allocate(bytes));
    try {
      return await use({ inputs: this.#inputs, outputs: [result], scratch, scalars: [], repeats: true });
    } finally {
      for (const buffer of [result, ...scratch]) this.#backend.free(buffer);
    }
  }

  #allocate(bytes: number): DeviceBuffer {
    return this.#backend.allocate(ceilDiv(bytes, 16) * 16);
  }
}

function repeat(pattern: Uint8Array, length: number): Uint8Array {
  const bytes = new Uint8Array(length);
  for (let start = 0; start < length; start += pattern.length) bytes.set(pattern.subarray(0, length - start), start);
  return bytes;
}
