import { DeviceError, LimitError, OutOfMemoryError } from '../errors.js';
import type { Backend } from './interface.js';

/** One of a backend's buffers. */
export interface Block {
  readonly id: number;
  readonly buffer: unknown;
  readonly capacity: number;
}

const ALIGNMENT = 16;
const SMALLEST_CLASS = 256;
/** With eight classes to a doubling, rounding up wastes an eighth at most. */
const CLASSES_PER_DOUBLING = 8;
const POOL_LIMIT = 512 * 2 ** 20;

function roundUp(bytes: number, step: number): number {
  return Math.ceil(bytes / step) * step;
}

function sizeClassOf(bytes: number): number {
  return roundUp(bytes, Math.max(SMALLEST_CLASS, 2 ** Math.floor(Math.log2(bytes)) / CLASSES_PER_DOUBLING));
}

/** Owns every buffer of one device, and keeps released ones for reuse. */
export class Allocator {
  /** The capacity of the blocks that wait for reuse. */
  pooledBytes = 0;
  #heldBytes = 0;
  #nextId = 0;
  #closed = false;
  /** By capacity, with the lowest id last. */
  readonly #pool = new Map<number, Block[]>();
  /** In order of release. */
  readonly #idle = new Set<Block>();
  readonly #backend: Backend;
  readonly #deviceName: string;
  readonly #memoryLimit: number;

  constructor(backend: Backend, deviceName: string, memoryLimit = Infinity) {
    this.#backend = backend;
    this.#deviceName = deviceName;
    this.#memoryLimit = memoryLimit;
  }

  /** Throws if no buffer on this device can be so large. */
  checkSize(bytes: number): void {
    const { maxBufferSize } = this.#backend.info.limits;
    if (roundUp(bytes, ALIGNMENT) <= maxBufferSize) return;
    throw new LimitError(
      `A buffer of ${bytes} bytes is larger than the ${maxBufferSize} that '${this.#deviceName}' allows. ` +
        'Split the tensor, use a narrower dtype, or start the backend with a higher limit.',
    );
  }

  acquire(bytes: number): Block {
    this.checkSize(bytes);
    const sizeClass = sizeClassOf(bytes);
    const exact = roundUp(bytes, ALIGNMENT);
    // Always the lowest id, so that repeated work gets the same buffers and backends can cache their bindings.
    const pooled = this.#pool.get(sizeClass)?.at(-1) ?? this.#pool.get(exact)?.at(-1);
    if (pooled) return this.#unpool(pooled);

    if (this.#heldBytes + sizeClass > this.#memoryLimit) this.trim();
    const room = Math.min(this.#memoryLimit - this.#heldBytes, this.#backend.info.limits.maxBufferSize);
    if (exact > room) {
      throw new OutOfMemoryError(
        `'${this.#deviceName}' cannot allocate ${bytes} bytes: ${this.#heldBytes} of its memoryLimit of ` +
          `${this.#memoryLimit} are in use. Dispose of tensors that are no longer needed.`,
      );
    }
    const capacity = sizeClass <= room ? sizeClass : exact;
    const block = { id: this.#nextId++, buffer: this.#allocate(capacity), capacity };
    this.#heldBytes += capacity;
    return block;
  }

  release(block: Block): void {
    if (this.#closed) return;
    const blocks = this.#pool.get(block.capacity) ?? [];
    blocks.splice(blocks.findLastIndex(({ id }) => id > block.id) + 1, 0, block);
    this.#pool.set(block.capacity, blocks);
    this.#idle.add(block);
    this.pooledBytes += block.capacity;
    if (block.capacity > POOL_LIMIT) this.#evict(block);
    if (this.pooledBytes > POOL_LIMIT) this.trim(POOL_LIMIT);
  }

  /** Frees the blocks that have waited longest until at most `keptBytes` are pooled. */
  trim(keptBytes = 0): void {
    for (const block of this.#idle) {
      if (this.pooledBytes <= keptBytes) return;
      this.#evict(block);
    }
  }

  /** After this, buffers are the backend's to free. */
  close(): void {
    this.trim();
    this.#closed = true;
  }

  #allocate(capacity: number): unknown {
    try {
      return this.#backend.allocate(capacity);
    } catch (error) {
      if (error instanceof DeviceError || this.pooledBytes === 0) throw error;
      this.trim();
      return this.#backend.allocate(capacity);
    }
  }

  #unpool(block: Block): Block {
    const blocks = this.#pool.get(block.capacity) ?? [];
    blocks.splice(blocks.lastIndexOf(block), 1);
    if (blocks.length === 0) this.#pool.delete(block.capacity);
    this.#idle.delete(block);
    this.pooledBytes -= block.capacity;
    return block;
  }

  #evict(block: Block): void {
    this.#heldBytes -= block.capacity;
    this.#backend.free(this.#unpool(block).buffer);
  }
}
