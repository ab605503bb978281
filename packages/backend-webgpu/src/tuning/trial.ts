import { bytesPerElement, decode, encode, type Kernel, type Operand, spanOf } from '@tensorloom/core/backend';
import type { GpuProgram, WebGpuBackend } from '../backend.js';
import type { DeviceBuffer } from '../memory/buffer.js';
import { ceilDiv } from '../wgsl/syntax.js';

const BATCHES = 3;
/** Long beside the wait for the queue, which is about a millisecond. */
const BATCH_MILLISECONDS = 12;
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

  /** The best time of one launch, the host's share included, and the last elements of the result. */
  async run(program: GpuProgram): Promise<{ milliseconds: number; sample: number[] }> {
    const [output] = this.#kernel.outputs;
    const size = bytesOf(output, this.#kernel);
    const [result, ...scratch] = [size, ...(program.scratch ?? [])].map((bytes) => this.#allocate(bytes));
    const time = async (runs: number) => {
      const start = performance.now();
      for (let run = 0; run < runs; run++) {
        this.#backend.launch(program, { inputs: this.#inputs, outputs: [result], scratch, scalars: [] });
      }
      await this.#backend.synchronize();
      return (performance.now() - start) / runs;
    };
    try {
      // The first launch waits for the compiler.
      await time(1);
      const sampled = Math.min(size, SAMPLE_LENGTH * bytesPerElement(output.dtype));
      const sample = [...decode(await this.#backend.read(result, size - sampled, sampled), output.dtype)];
      let milliseconds = await time(1);
      for (let batch = 0; batch < BATCHES; batch++) {
        milliseconds = Math.min(milliseconds, await time(Math.ceil(BATCH_MILLISECONDS / Math.max(milliseconds, 0.01))));
      }
      return { milliseconds, sample };
    } finally {
      for (const buffer of [result, ...scratch]) this.#backend.free(buffer);
    }
  }

  dispose(): void {
    for (const buffer of this.#inputs) this.#backend.free(buffer);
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
