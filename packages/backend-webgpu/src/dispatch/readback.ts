import { ceilDiv } from '../device/sizes.js';
import type { StagingPool } from '../memory/staging.js';
import type { ReadCommand } from './commands.js';

/** The reads of one batch. They share a staging buffer, so a result and the flags of its checks are mapped once. */
export class Readback {
  readonly #reads: readonly ReadCommand[];
  readonly #pool: StagingPool;
  readonly #staging: GPUBuffer;
  /** Where the words of each read begin in the staging buffer. */
  readonly #places: number[] = [];

  constructor(reads: readonly ReadCommand[], pool: StagingPool) {
    let size = 0;
    for (const read of reads) {
      this.#places.push(size);
      size += wholeWordsOf(read);
    }
    this.#reads = reads;
    this.#pool = pool;
    this.#staging = pool.acquire(size);
  }

  encode(read: ReadCommand, encoder: GPUCommandEncoder): void {
    const { buffers, byteOffset } = read;
    const place = this.#places[this.#reads.indexOf(read)];
    encoder.copyBufferToBuffer(
      buffers[0].handle,
      byteOffset - (byteOffset % 4),
      this.#staging,
      place,
      wholeWordsOf(read),
    );
  }

  /** Call it after the submit. It gives each read the promise of its bytes. */
  collect(): void {
    const parts = this.#pool.drain(this.#staging, (mapped) =>
      this.#reads.map(({ byteOffset, byteLength }, index) => {
        const start = this.#places[index] + (byteOffset % 4);
        return mapped.slice(start, start + byteLength);
      }),
    );
    for (const [index, read] of this.#reads.entries()) read.bytes = parts.then((each) => each[index]);
  }
}

/** The bytes of the words that a read touches, since WebGPU copies nothing smaller. */
function wholeWordsOf({ byteOffset, byteLength }: ReadCommand): number {
  return ceilDiv((byteOffset % 4) + byteLength, 4) * 4;
}
